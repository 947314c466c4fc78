//! Lines to messages.

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use crate::Error;

/// A request or a notification from the other side.
#[non_exhaustive]
pub struct Request {
    /// Its method.
    pub method: String,
    /// Its parameters; an empty object if it has none.
    pub params: Value,
}

impl Request {
    /// The parameters as `T`, or an error that names the one at fault.
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, Error> {
        serde_path_to_error::deserialize(self.params).map_err(|error| {
            let cause = text::excerpt(&error.to_string(), 300);
            Error::new(Error::INVALID_PARAMS, format!("invalid params: {cause}"))
        })
    }

    /// The answer if the method is unknown.
    pub fn unknown(&self) -> Error {
        let method = text::excerpt(&self.method, 100);
        Error::new(Error::METHOD_NOT_FOUND, format!("unknown method `{method}`"))
    }
}

pub(crate) enum Message {
    Call {
        id: Option<Value>,
        request: Request,
    },
    Answer {
        id: Value,
        outcome: Result<Value, Error>,
    },
    Bad {
        id: Value,
        error: Error,
    },
    /// An answer that is too long to be read, with its id if its start has that.
    Lost {
        id: Option<u64>,
        error: Error,
    },
}

/// As values, many small objects take fifty times the memory of their text.
const MAX_PARSED_BYTES: usize = 2 << 20;

const MAX_HEADER_BYTES: u64 = 8192;

#[derive(Clone, Copy)]
pub(crate) struct Framing {
    pub(crate) limit: usize,
    pub(crate) has_headers: bool,
    pub(crate) bulky_member: Option<&'static str>,
}

impl Framing {
    /// The next message; `None` once the input has ended or failed.
    pub(crate) async fn read(self, input: &mut (impl AsyncBufRead + Unpin)) -> Option<Message> {
        match self.has_headers {
            true => read_counted(input, self.limit).await,
            false => read_line(input, self).await,
        }
    }
}

/// After a bad header the next message cannot be found, so that ends the input.
async fn read_counted(input: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Option<Message> {
    let (mut headers, mut length) = (input.take(MAX_HEADER_BYTES).lines(), None);
    while let Some(header) = headers.next_line().await.ok()?.filter(|line| !line.is_empty()) {
        let value = header.to_lowercase().strip_prefix("content-length:").map(|n| n.trim().parse());
        length = value.and_then(Result::ok).or(length);
    }
    let mut body = vec![0; length.filter(|length| *length <= limit)?];
    input.read_exact(&mut body).await.ok()?;
    Some(parse(&String::from_utf8_lossy(&body)))
}

async fn read_line(
    input: &mut (impl AsyncBufRead + Unpin),
    Framing { limit, bulky_member, .. }: Framing,
) -> Option<Message> {
    let (mut line, mut too_long) = (Vec::new(), None);
    loop {
        line.clear();
        let length = input.take(limit as u64 + 1).read_until(b'\n', &mut line).await.ok()?;
        if length > limit && !line.ends_with(b"\n") {
            too_long.get_or_insert_with(|| {
                String::from_utf8_lossy(&line[..line.len().min(100)]).replace(' ', "")
            });
        } else if let Some(start) = too_long {
            let cause = format!("a line may have at most {limit} bytes");
            let Some((before, _)) = start
                .split_once("\"result\":")
                .filter(|(before, _)| !before.contains("\"method\":"))
            else {
                return Some(bad(Value::Null, Error::INVALID_REQUEST, cause));
            };
            let id = before
                .split_once("\"id\":")
                .and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
            return Some(Message::Lost {
                id,
                error: Error::internal(format!(
                    "an answer may have at most {limit} bytes; ask for less"
                )),
            });
        } else if length == 0 {
            return None;
        } else if !line.trim_ascii().is_empty() {
            let line = String::from_utf8_lossy(&line);
            let bulky = bulky_member
                .filter(|_| line.len() > MAX_PARSED_BYTES)
                .and_then(|name| with_text_for(name, &line));
            return Some(bulky.unwrap_or_else(|| parse(&line)));
        }
    }
}

/// An answer whose result has the JSON text of its member `name` in that one's place, if it is large.
fn with_text_for(name: &str, line: &str) -> Option<Message> {
    #[derive(serde::Deserialize)]
    struct Answer<'a> {
        id: Value,
        #[serde(borrow)]
        result: std::collections::BTreeMap<String, &'a serde_json::value::RawValue>,
    }
    let Answer { id, mut result } = serde_json::from_str(line).ok()?;
    let text = result.remove(name).map(|it| it.get()).filter(|it| it.len() > MAX_PARSED_BYTES)?;
    let mut result = serde_json::to_value(result).ok()?;
    result[name] = text.into();
    Some(Message::Answer { id, outcome: Ok(result) })
}

fn parse(line: &str) -> Message {
    let mut fields = match serde_json::from_str(&text::mend_surrogates(text::without_bom(line))) {
        Ok(Value::Object(fields)) => fields,
        Ok(_) => return bad(Value::Null, Error::INVALID_REQUEST, "send one JSON object to a line"),
        Err(error) => return bad(Value::Null, Error::PARSE, format!("not JSON: {error}")),
    };
    let mut take = |name| fields.remove(name);
    match (take("id"), take("method"), take("result"), take("error")) {
        (id, Some(Value::String(method)), ..) => {
            let params = take("params").filter(|params| !params.is_null());
            let params = params.unwrap_or_else(|| serde_json::Map::new().into());
            Message::Call { id, request: Request { method, params } }
        }
        (Some(id), None, _, Some(error)) if !error.is_null() => {
            let error = serde_json::from_value(error).unwrap_or_else(Error::internal);
            Message::Answer { id, outcome: Err(error) }
        }
        (Some(id), None, Some(result), _) => Message::Answer { id, outcome: Ok(result) },
        (id, ..) => {
            bad(id.unwrap_or_default(), Error::INVALID_REQUEST, "`method` must be a string")
        }
    }
}

fn bad(id: Value, code: i64, cause: impl ToString) -> Message {
    Message::Bad { id, error: Error::new(code, cause) }
}
