//! The text of a patch, as what it does to each file.

pub(super) const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const MAX_FILES: usize = 200;

pub(super) struct FilePatch<'a> {
    pub(super) path: &'a str,
    pub(super) moved_to: Option<&'a str>,
    pub(super) action: Action<'a>,
}

pub(super) enum Action<'a> {
    /// With the content, and whether the patch has deleted the file first.
    Add(String, bool),
    Delete,
    Update(Vec<Hunk<'a>>),
}

#[derive(Default)]
pub(super) struct Hunk<'a> {
    /// Lines above it, such as those that open its class and its function.
    pub(super) anchors: Vec<&'a str>,
    /// Each with its sign: a space, `-` or `+`.
    pub(super) lines: Vec<(char, &'a str)>,
    pub(super) is_at_end: bool,
}

impl<'a> Hunk<'a> {
    pub(super) fn without(&self, other: char) -> Vec<&'a str> {
        self.lines.iter().filter(|(sign, _)| *sign != other).map(|(_, line)| *line).collect()
    }
}

pub(super) fn patch(text: &str) -> Result<Vec<FilePatch<'_>>, String> {
    let body = text.trim().strip_prefix(BEGIN).ok_or(format!("a patch starts with `{BEGIN}`"))?;
    let body = body.strip_suffix(END).ok_or(format!("a patch ends with `{END}`"))?;
    let (mut files, lines) = (Vec::new(), Vec::from_iter(body.lines()));
    for (number, line) in (1..).zip(&lines) {
        // Blank lines before a header only part one file from the next.
        if line.is_empty()
            && lines[number..]
                .iter()
                .take(MAX_FILES)
                .find(|it| !it.is_empty())
                .is_none_or(|it| it.starts_with("*** "))
        {
            continue;
        }
        read_line(line, &mut files).map_err(|wanted| {
            format!("line {number} of the patch, `{}`, {wanted}", text::excerpt(line, 80))
        })?;
    }
    if !(1..=MAX_FILES).contains(&files.len()) {
        return Err(format!("a patch changes 1 to {MAX_FILES} files"));
    }
    for file in &mut files {
        if let Action::Update(hunks) = &mut file.action {
            // A blank line with no sign may only part one hunk from the next.
            hunks
                .iter_mut()
                .for_each(|hunk| while hunk.lines.pop_if(|line| *line == (' ', "")).is_some() {});
            hunks.retain(|hunk| !hunk.lines.is_empty());
            if hunks.is_empty() && file.moved_to.is_none() {
                return Err(format!("the patch has no hunk for {}", file.path));
            }
        }
    }
    Ok(files)
}

fn read_line<'a>(line: &'a str, files: &mut Vec<FilePatch<'a>>) -> Result<(), &'static str> {
    let header = line.strip_prefix("*** ").map(|rest| {
        rest.split_once(':').map_or((rest.trim(), ""), |(verb, path)| (verb, path.trim()))
    });
    let opened = match header {
        Some(("Add File", path)) => Some((path, Action::Add(String::new(), false))),
        Some(("Delete File", path)) => Some((path, Action::Delete)),
        Some(("Update File", path)) => Some((path, Action::Update(vec![Hunk::default()]))),
        _ => None,
    };
    if let Some((path, mut action)) = opened {
        if let Some(earlier) = files.iter().position(|file| file.path == path) {
            match (&mut files[earlier].action, &mut action) {
                (Action::Delete, Action::Add(_, replaces)) => *replaces = true,
                (Action::Update(first), Action::Update(more)) => {
                    drop(more.splice(..0, std::mem::take(first)))
                }
                _ => return Err("must name a file that the patch has not named yet"),
            }
            let moved_to = files.remove(earlier).moved_to;
            files.push(FilePatch { path, moved_to, action });
            return Ok(());
        }
        if path.is_empty() || files.len() > MAX_FILES {
            return Err("must name a file, and a patch at most 200");
        }
        files.push(FilePatch { path, moved_to: None, action });
        return Ok(());
    }
    match (files.last_mut().map(|file| (&mut file.action, &mut file.moved_to)), header) {
        (Some((Action::Update(_), moved_to)), Some(("Move to", path))) => *moved_to = Some(path),
        (Some((Action::Update(hunks), _)), header) => {
            if line.starts_with("@@") && hunks.last().is_none_or(|last| !last.lines.is_empty()) {
                hunks.push(Hunk::default());
            }
            let hunk = hunks.last_mut().ok_or("needs a line `@@` before it")?;
            match line.chars().next() {
                _ if header == Some(("End of File", "")) => hunk.is_at_end = true,
                _ if line.starts_with("@@") => hunk.anchors.extend(anchor(&line[2..])),
                Some(sign @ (' ' | '-' | '+')) => hunk.lines.push((sign, &line[1..])),
                None => hunk.lines.extend((!hunk.lines.is_empty()).then_some((' ', ""))),
                Some(_) => return Err("must start with a space, - or +"),
            }
        }
        (Some((Action::Add(content, _), _)), _)
            if line.starts_with('+') || line.trim().is_empty() =>
        {
            content.extend([line.strip_prefix('+').unwrap_or(line), "\n"])
        }
        _ if line.trim().is_empty() => {}
        (Some((Action::Add(..), _)), _) => return Err("must start with +"),
        _ => {
            return Err(
                "must be `*** Add File: PATH`, `*** Update File: PATH` or `*** Delete File: PATH`",
            );
        }
    }
    Ok(())
}

/// The line numbers of a unified diff say nothing here.
fn anchor(header: &str) -> Option<&str> {
    let numbered = header.strip_prefix(" -").and_then(|rest| rest.split_once("@@"));
    Some(numbered.map_or(header, |(_, after)| after).trim()).filter(|it| !it.is_empty())
}
