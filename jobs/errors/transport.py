"""Why messages fail to get through."""

from fedwarren.jobs.errors import Fault, Reason

# The broker

BAD_BROKER_SETTING = Reason(
    "bad-broker-setting",
    Fault.BAD_INPUT,
    "The broker settings of {party} cannot be used. Check the broker's URL and CA file.",
)
BROKER_UNREACHABLE = Reason(
    "broker-unreachable",
    Fault.TRANSIENT,
    "The broker could not be reached by {party}. Check its URL and that it is running.",
)
BROKER_REFUSED = Reason(
    "broker-refused",
    Fault.FATAL,
    "The broker refused {party}. Check the account's password, virtual host and permissions.",
)
BROKER_UNTRUSTED = Reason(
    "broker-untrusted",
    Fault.FATAL,
    "The broker's certificate could not be verified by {party}. Check the host name and CA file.",
)
BROKER_TOO_OLD = Reason(
    "broker-too-old", Fault.FATAL, "The broker is older than RabbitMQ 4, and would lose jobs."
)
BROKER_LOST = Reason(
    "broker-lost",
    Fault.TRANSIENT,
    "The connection from {party} to the broker was lost. Check the broker and the network.",
)
BROKER_ALARM = Reason(
    "broker-alarm",
    Fault.TRANSIENT,
    "The broker is short of memory or disk, and takes no messages from {party} for now.",
)
UNROUTABLE = Reason(
    "unroutable",
    Fault.TRANSIENT,
    "The broker has no queue for {party}. "
    "Check that its worker is running and that the broker's definitions include it.",
)

# Keys and envelopes

BAD_KEY_FILE = Reason(
    "bad-key-file",
    Fault.BAD_INPUT,
    "A key or certificate file of {party} cannot be used. Its log says which.",
)
UNKNOWN_CERTIFICATE = Reason(
    "unknown-certificate",
    Fault.REFUSED,
    "The certificate of {party} is not trusted. Exchange certificates and compare fingerprints.",
)
FORGED = Reason(
    "forged", Fault.REFUSED, "A message in the name of {party} does not carry its signature."
)
ALTERED = Reason("altered", Fault.TRANSIENT, "A message was changed on its way. Check the broker.")
EXPIRED = Reason(
    "expired", Fault.FATAL, "A message from {party} had expired. If it is new, check the clocks."
)
CUT_OFF = Reason(
    "cut-off", Fault.TRANSIENT, "A message ended early. Check the broker and the sending program."
)
MALFORMED = Reason(
    "malformed", Fault.BAD_INPUT, "A message is not in fedwarren's format. Check who sent it."
)
OVERSIZED = Reason(
    "oversized", Fault.BAD_INPUT, "A message is too large. List fewer ids or columns in the job."
)
WRONG_VERSION = Reason(
    "wrong-version",
    Fault.FATAL,
    "A message has an unknown format version. Run the same version of fedwarren everywhere.",
)
WRONG_FEDERATION = Reason(
    "wrong-federation",
    Fault.REFUSED,
    "A message from {party} was signed for another federation. Check the broker.",
)
MISADDRESSED = Reason(
    "misaddressed",
    Fault.REFUSED,
    "A message that reached {party} was meant for another name or key. "
    "Check that the sender holds its current certificate.",
)

# Channels between parties

BAD_MESSAGE = Reason(
    "bad-message",
    Fault.TRANSIENT,
    "A message from {party} was not what the protocol expects. "
    "Check that all parties run the same version of fedwarren.",
)
BROKEN_STREAM = Reason(
    "broken-stream",
    Fault.TRANSIENT,
    "Traffic from {party} was changed, repeated or lost on its way. Check the broker.",
)
DIFFERENT_JOB = Reason(
    "different-job",
    Fault.FATAL,
    "The job that {party} holds under this id is a different one. Submit it with a new id.",
)
DIFFERENT_RELEASE = Reason(
    "different-release",
    Fault.FATAL,
    "The worker of {party} speaks another version of the protocol. "
    "Run the same release of fedwarren at every party.",
)
PEER_ABSENT = Reason(
    "peer-absent",
    Fault.TRANSIENT,
    "No worker of {party} joined the job. Check that one is running.",
)
PEER_LOST = Reason(
    "peer-lost",
    Fault.TRANSIENT,
    "The worker of {party} stopped answering in the middle of the job. "
    "Check its log, and the broker.",
)
PEER_TOO_SLOW = Reason(
    "peer-too-slow",
    Fault.FATAL,
    "The job's time ran out while waiting for {party}. Give the job a longer `timeout`.",
)
