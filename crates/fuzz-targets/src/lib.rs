//! Feeds any text to the parsers that read outside input.

mod invariant;

use std::sync::Arc;

use llm_wires::{ChatWire, GeminiWire, MessagesWire, OllamaWire, ResponsesWire};
use seam_session::{Entry, Label, Recording, SessionHeader, Surface};
use seam_wire::Wire;

/// It returns whether the parser has accepted the text.
pub type Target = fn(&str) -> bool;

/// The target whose seeds are in the folder `name`.
pub fn named(name: &str) -> Option<Target> {
    Some(match name {
        "front-matter" => front_matter,
        "log" => log,
        "patch" => patch,
        "shell" => shell,
        "wires" => wires,
        _ => return None,
    })
}

fn front_matter(file: &str) -> bool {
    let read = |(front, _): (front_matter::Front, _)| {
        (front.text("name"), front.list("tools"), front.flag("hidden"))
    };
    front_matter::split(file).map(read).is_ok()
}

fn log(lines: &str) -> bool {
    let mut log = Recording::new(SessionHeader::new("fuzzed".into(), "/".into()));
    for entry in lines.lines().filter_map(|line| Entry::parse(line.into()).ok()) {
        // A store passes over an entry whose number is out of order or absurd.
        if (log.next_seq()..1 << 53).contains(&entry.seq()) {
            log.entries.push(Arc::new(entry));
        }
    }
    drop((log.fold::<Label>(), log.workspace(), seam_history::transcript(&log)));
    drop(log.fork(log.ended_turns() / 2, |_, _| true));
    !log.fold::<Surface>().history().messages().is_empty()
}

/// The text before the patch is the file that it changes.
fn patch(text: &str) -> bool {
    let (file, patch) = text.split_at(text.find("*** Begin").unwrap_or(0));
    tool_fs::patched(file.as_bytes(), patch).is_ok()
}

fn shell(script: &str) -> bool {
    drop((shell_parts::parts_as_written(script), shell_parts::only_looks(script)));
    !shell_parts::parts(script).is_empty()
}

/// Each line is an event.
fn wires(reply: &str) -> bool {
    let all: [&dyn Wire; 5] = [&ChatWire, &GeminiWire, &MessagesWire, &OllamaWire, &ResponsesWire];
    let chunks = all.map(|wire| {
        let mut decoder = wire.decoder();
        let chunks = reply.lines().map_while(|event| decoder.event(event).ok()).flatten().count();
        chunks + decoder.end().len()
    });
    chunks != [0; 5]
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn no_seed_panics_and_each_target_accepts_those_that_are_named_good() {
        for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds")).unwrap().flatten()
        {
            let target = super::named(folder.file_name().to_str().unwrap()).unwrap();
            for seed in fs::read_dir(folder.path()).unwrap().flatten() {
                let is_accepted = target(&String::from_utf8_lossy(&fs::read(seed.path()).unwrap()));
                assert!(
                    is_accepted || !seed.file_name().to_str().unwrap().starts_with("good"),
                    "{seed:?}"
                );
            }
        }
    }
}
