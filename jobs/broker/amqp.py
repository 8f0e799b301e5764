"""pika's connection settings and errors, in fedwarren's terms. No password passes through here."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pika
from pika import exceptions
from pika.adapters.utils.connection_workflow import AMQPConnectorException

from fedwarren.jobs.broker.interface import REPLY_SECONDS, lost
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors import transport as reasons

HEARTBEAT_SECONDS = 30

PIKA_ERRORS = (exceptions.AMQPError, AMQPConnectorException, OSError)
ACCESS_REFUSED, NOT_FOUND, PRECONDITION_FAILED = 403, 404, 406


def parameters(url: str, ca_file: Path | None) -> pika.URLParameters:
    try:
        parts = urlsplit(url)
        # An '@' after the host means that a password was cut short and taken for the host.
        if (
            parts.scheme not in ("amqp", "amqps")
            or "@" in parts.path + parts.query + parts.fragment
        ):
            raise ValueError
        if not parts.hostname:
            raise ValueError
        settings = pika.URLParameters(url)
    except (ValueError, TypeError, SyntaxError, OSError):
        detail = (
            "The broker's URL should look like amqps://user:password@host:5671/vhost, "
            "with any special characters in the password percent-encoded."
        )
        raise FedwarrenError(reasons.BAD_BROKER_SETTING, detail) from None
    if parts.scheme == "amqp" and ca_file is not None:
        detail = "A CA file is set, but the broker's URL is not encrypted. Begin it with amqps://."
        raise FedwarrenError(reasons.BAD_BROKER_SETTING, detail)
    if parts.scheme == "amqps" and (ca_file is not None or "ssl_options" not in parts.query):
        try:
            context = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            detail = f"Cannot use the broker's CA file {ca_file}: {error.strerror}."
            raise FedwarrenError(reasons.BAD_BROKER_SETTING, detail) from None
        settings.ssl_options = pika.SSLOptions(context, settings.host)
    if settings.heartbeat is None:
        settings.heartbeat = HEARTBEAT_SECONDS
    settings.stack_timeout = reply_seconds(settings)
    return settings


def reply_seconds(settings: pika.URLParameters) -> float:
    """How long the broker may take to answer. In AMQP, two missed heartbeats mean a dead line."""
    beat = settings.heartbeat
    return min(REPLY_SECONDS, 2 * beat) if isinstance(beat, int) and beat else REPLY_SECONDS


def connection_error(settings: pika.URLParameters, error: BaseException) -> FedwarrenError:
    broker = f"the broker at {settings.host}:{settings.port}"
    cause = _root_cause(error)
    if isinstance(cause, ssl.SSLCertVerificationError):
        detail = (
            f"The certificate of {broker} could not be verified ({cause.verify_message}). "
            "Check the host name and the CA file."
        )
        return FedwarrenError(reasons.BROKER_UNTRUSTED, detail)
    # pika also guesses at these when a broker that is starting or stopping just hangs up.
    if any(word in str(error) for word in ("ACCESS_REFUSED", "NOT_ALLOWED")):
        detail = (
            f"The login to {broker} was refused. Check the user, the password and the "
            f"virtual host ('{settings.virtual_host}') in its URL."
        )
        return FedwarrenError(reasons.BROKER_REFUSED, detail)
    why = getattr(cause, "strerror", None) or "no AMQP answer"
    detail = f"Cannot reach {broker} ({why}). Check its URL and that RabbitMQ is running."
    return FedwarrenError(reasons.BROKER_UNREACHABLE, detail)


def checked_software(properties: Mapping[str, object]) -> str:
    """The broker's name and version, unless it is one that would lose jobs."""
    software = f"{properties.get('product', '')} {properties.get('version', '')}".strip()[:80]
    # RabbitMQ 3 takes a delivery limit of -1 literally, and not as no limit.
    if re.match(r"RabbitMQ [0-3]\.", software):
        detail = (
            f"The broker runs {software}, which drops a job whose worker is interrupted. "
            "Upgrade it to RabbitMQ 4."
        )
        raise FedwarrenError(reasons.BROKER_TOO_OLD, detail)
    return software


def operation_error(error: BaseException) -> FedwarrenError:
    if isinstance(error, exceptions.ChannelClosedByBroker) and error.reply_code in (
        ACCESS_REFUSED,
        PRECONDITION_FAILED,
    ):
        detail = (
            f"The broker refused a request ({error.reply_text}). "
            "Check that the account bears this party's name."
        )
        return FedwarrenError(reasons.BROKER_REFUSED, detail)
    return lost(str(error) or type(error).__name__)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except PIKA_ERRORS as error:
        raise operation_error(error) from None
    except Exception as error:
        # Once pika has had to force a connection shut, every call raises a plain `Exception`.
        if type(error) is not Exception:
            raise
        raise lost(error) from None


def _root_cause(error: BaseException) -> BaseException:
    inner = [*error.args, *getattr(error, "exceptions", ()), getattr(error, "exception", None)]
    causes = [each for each in inner if isinstance(each, BaseException)]
    return _root_cause(causes[-1]) if causes else error
