"""Reads job and config files.

Scalars stay text until a model converts them, so a party called `no` and the id `007` survive.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors.data import BAD_CONFIG, BAD_JOB
from fedwarren.jobs.spec.fields import NAME, NAME_RULE, VERSION
from fedwarren.jobs.spec.kinds import JOB_KINDS, Job
from fedwarren.jobs.spec.text_yaml import MAX_DEPTH, parse_yaml

MAX_DOCUMENT_BYTES = 4 * 2**20
PROBLEMS_SHOWN = 5

_UNION_BRANCH = re.compile(r"(list|dict|tuple|literal|function-\w+)?\[.*\]$")

ModelT = TypeVar("ModelT", bound=BaseModel)


def load_document(path: Path | str, model: type[ModelT]) -> ModelT:
    """A YAML or JSON config file as an instance of `model`."""
    fields = _read(Path(path), BAD_CONFIG)
    _check_version(fields, str(path), BAD_CONFIG)
    return parse_document(fields, model, str(path))


def load_job(path: Path | str) -> Job:
    """The job in a YAML or JSON file."""
    return parse_job(_read(Path(path), BAD_JOB), str(path))


def parse_job(fields: Any, origin: str = "The job") -> Job:
    """The job that a mapping describes. Errors begin with `origin`."""
    if not isinstance(fields, Mapping):
        raise FedwarrenError(BAD_JOB, f"{origin}: expected fields such as `kind: binning`.")
    _check_version(fields, origin, BAD_JOB)
    kind = fields.get("kind")
    if not isinstance(kind, str) or kind not in JOB_KINDS:
        hint = suggestion(kind, list(JOB_KINDS)) if isinstance(kind, str) else ""
        if "kind" not in fields and (near := _closest("kind", [str(key) for key in fields])):
            hint = f" Is `{near}` a misspelling of it?"
        raise FedwarrenError(
            BAD_JOB, f"{origin}: `kind` must be one of {', '.join(JOB_KINDS)}.{hint}"
        )
    return parse_document(fields, JOB_KINDS[kind], origin, BAD_JOB)


def parse_document(
    fields: Any, model: type[ModelT], origin: str, reason: Reason = BAD_CONFIG
) -> ModelT:
    """A mapping as an instance of `model`. Errors quote no value, since it may be a password."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        # A misspelt key also makes its field missing, and is the more useful of the two.
        problems = sorted(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        sentences = [_explain(problem, model) for problem in problems[:PROBLEMS_SHOWN]]
        raise FedwarrenError(reason, f"{origin}: {' '.join(dict.fromkeys(sentences))}") from None


def suggestion(word: str, known: Sequence[str]) -> str:
    """A question to append to an error, if `word` is nearly one of `known`."""
    near = _closest(word, known)
    return f" Did you mean `{near}`?" if near else ""


def _check_version(fields: Mapping[str, Any], origin: str, reason: Reason) -> None:
    """This comes first, since the kinds and keys of a later version would look like slips."""
    version = str(fields.get("version"))
    if re.fullmatch("[0-9]{1,9}", version) and int(version) > VERSION:
        detail = f"{origin}: it has `version: {version}`, and this fedwarren reads only {VERSION}."
        raise FedwarrenError(reason, f"{detail} Upgrade fedwarren.")


def _closest(word: str, known: Sequence[str]) -> str | None:
    spellings = {name.casefold(): name for name in known}
    near = get_close_matches(word[:256].casefold(), spellings, n=1)
    return spellings[near[0]] if near else None


def _read(path: Path, reason: Reason) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
        if len(data) > MAX_DOCUMENT_BYTES:
            raise ValueError(f"it is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
        fields = _parse_json(data) if path.suffix.lower() == ".json" else parse_yaml(data)
        if not isinstance(fields, dict):
            raise ValueError("it is empty, or is not made of `key: value` fields")
    except OSError as error:
        raise FedwarrenError(reason, f"Cannot open {path}: {error.strerror}.") from None
    except ValueError as error:
        raise FedwarrenError(reason, f"Cannot read {path}: {error}.") from None
    return fields


def _parse_json(data: bytes) -> Any:
    try:
        return json.loads(data, parse_int=str, parse_float=str, object_pairs_hook=_unique_keys)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 or UTF-16 text. Save it as UTF-8") from None
    except RecursionError:
        raise ValueError(f"it is nested over {MAX_DEPTH} deep") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key `{key}` is given twice. Keep one")
        fields[key] = value
    return fields


def _explain(problem: Mapping[str, Any], model: type[BaseModel]) -> str:
    # Pydantic names the branches of a union in the path too, as `list[str]` or the like.
    path = [part for part in problem["loc"] if not _UNION_BRANCH.match(str(part))]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in path)[1:]
    match problem["type"]:
        case "extra_forbidden":
            known = _keys_at(model, problem["loc"][:-1])
            hint = (
                suggestion(str(problem["loc"][-1]), known) or f" The keys are {', '.join(known)}."
            )
            return f"`{where}` is not a known key.{hint}"
        case "missing":
            return f"`{where}` is missing."
        case _ if problem["input"] is None:
            return f"`{where}` has no value. Give it one, or remove it."
        case "string_pattern_mismatch" if problem["ctx"]["pattern"] == NAME.pattern:
            return f"`{where}` must be a name of {NAME_RULE}."
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    message = message.replace(" after validation", "")
    return f"`{where}`: {message}." if where else f"{message}."


def _keys_at(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    models = [model]
    for part in path:
        fields = [each.model_fields[str(part)] for each in models if part in each.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    for inner in get_args(annotation):
        yield from _models_in(inner)
    if not get_args(annotation) and hasattr(annotation, "model_fields"):
        yield annotation
