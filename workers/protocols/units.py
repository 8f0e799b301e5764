"""What a column's numbers are counted in, and whether two such units can be the same."""

from collections.abc import Iterable
from typing import NamedTuple

PER_CENT = "%"

# ISO 4217.
_CODES = """
AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD
CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD
GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD
KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK
NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD
SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XCG
XOF XPF YER ZAR ZMW ZWG
"""
# Signs that several currencies share, with those currencies.
_SHARED_SIGNS = {
    "$ \uff04": "USD CAD AUD NZD HKD SGD TWD MXN ARS CLP COP BRL",
    "¥ \uffe5 元": "CNY JPY",
    "£": "GBP EGP",
    "kr kr. Kr Kr.": "SEK NOK DKK ISK",
    "Rs Rs. ₨": "INR PKR LKR NPR",
}
_OWN_SIGNS = """
€=EUR US$=USD C$=CAD CA$=CAD A$=AUD AU$=AUD NZ$=NZD HK$=HKD S$=SGD NT$=TWD MX$=MXN R$=BRL RMB=CNY
CN¥=CNY 円=JPY ₹=INR ₩=KRW 원=KRW ₽=RUB ₺=TRY TL=TRY ₪=ILS ₫=VND ₦=NGN ₱=PHP ฿=THB ₴=UAH ₸=KZT
zł=PLN Kč=CZK Ft=HUF lei=RON Rp=IDR Fr.=CHF
"""


class Unit(NamedTuple):
    """Per cent, or a currency as far as it is shown: `$` gives a sign, and `USD` a code too."""

    sign: str = ""
    code: str = ""


def _by_spelling() -> dict[str, Unit]:
    units = {PER_CENT: Unit(PER_CENT), "\uff05": Unit(PER_CENT)}
    units |= {code: Unit(code, code) for code in _CODES.split()}
    for signs, codes in _SHARED_SIGNS.items():
        units |= dict.fromkeys(signs.split(), Unit(signs[0]))
        units |= {code: Unit(signs[0], code) for code in codes.split()}
    pairs = (pair.split("=") for pair in _OWN_SIGNS.split())
    return units | {sign: units[code] for sign, code in pairs}


UNITS = _by_spelling()


def common_unit(units: Iterable[Unit]) -> Unit | None:
    """The unit that all of these may be, or None. A bare number may be money, but not per cent."""
    distinct = set(units)
    signs, codes = ({unit[part] for unit in distinct} - {""} for part in range(2))
    if len(signs) > 1 or len(codes) > 1 or (PER_CENT in signs and Unit() in distinct):
        return None
    return Unit(min(signs, default=""), min(codes, default=""))
