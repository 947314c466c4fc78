//! The codes of a failed model request. Programs and retry policies match on them.

/// The key was refused.
pub const AUTH: &str = "AUTH";
/// No key is set.
pub const MISSING_CREDENTIAL: &str = "MISSING_CREDENTIAL";
/// The account has no balance or quota left.
pub const QUOTA: &str = "QUOTA";
/// Too many requests, for now.
pub const RATE_LIMIT: &str = "RATE_LIMIT";
/// The provider failed.
pub const SERVER: &str = "SERVER";
/// The stream went silent.
pub const TIMEOUT: &str = "TIMEOUT";
/// The connection failed, or closed before the reply was finished.
pub const TRANSPORT: &str = "TRANSPORT";
/// The reply had neither text nor a call.
pub const EMPTY_RESPONSE: &str = "EMPTY_RESPONSE";
/// The reply did not follow the protocol.
pub const MALFORMED_RESPONSE: &str = "MALFORMED_RESPONSE";
/// The reply repeated one phrase without end, and was stopped.
pub const REPETITION: &str = "REPETITION";
/// The run has used up its budget, and the request was not sent.
pub const BUDGET: &str = "BUDGET";
/// The provider withheld the reply.
pub const CONTENT_FILTER: &str = "CONTENT_FILTER";
/// The request does not fit the model's window.
pub const CONTEXT_WINDOW_EXCEEDED: &str = "CONTEXT_WINDOW_EXCEEDED";
/// The model cannot write as many tokens as the request allows it.
pub const OUTPUT_LIMIT_REFUSED: &str = "OUTPUT_LIMIT_REFUSED";
/// The provider has discarded the reply, because a tool call in it was not valid.
pub const REJECTED_CALL: &str = "REJECTED_CALL";
/// The provider refused the request for another reason.
pub const INVALID_REQUEST: &str = "INVALID_REQUEST";
/// The adapter cannot honour a setting, and will not drop it silently.
pub const UNSUPPORTED_OPTION: &str = "UNSUPPORTED_OPTION";
/// No adapter serves the provider.
pub const UNKNOWN_PROVIDER: &str = "UNKNOWN_PROVIDER";
/// The request differs from what the log says, and was not sent.
pub const REQUEST_MISMATCH: &str = "REQUEST_MISMATCH";
