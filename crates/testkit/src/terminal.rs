//! A program on a real PTY, and the screen that it draws.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use pty_process::Size;
use pty_process::blocking::Pty;
use rustix::termios::{LocalModes, tcgetattr};

const PATIENCE: Duration = Duration::from_secs(60);
const SCROLLBACK: usize = 2000;
const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";
/// What programs ask of a terminal as they start, and a plain terminal's answers.
const QUERIES: [(&[u8], &[u8]); 4] = [
    (b"\x1b[6n", b"\x1b[1;1R"),
    (b"\x1b]10;?", b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    (b"\x1b]11;?", b"\x1b]11;rgb:0000/0000/0000\x1b\\"),
    (b"\x1b[c", b"\x1b[?62c"),
];

/// The program is killed when this is dropped.
pub struct Terminal {
    child: Child,
    pty: Arc<Pty>,
    shared: Arc<(Mutex<Emulator>, Condvar)>,
}

struct Emulator {
    parser: vt100::Parser,
    received: Vec<u8>,
    is_closed: bool,
}

impl Emulator {
    /// Whether the program has begun a frame and not ended it.
    fn is_mid_frame(&self) -> bool {
        let mut marks = self.received.windows(FRAME_END.len()).rev();
        marks.find(|it| [FRAME_START, FRAME_END].contains(it)) == Some(FRAME_START)
    }
}

fn dimension(cells: u16) -> NonZeroU16 {
    cells.try_into().unwrap()
}

impl Terminal {
    /// Starts the program of `command`, with its arguments and folder and only its variables.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let (pty, far_end) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(rows, columns)).unwrap();
        let child = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap())
            .env_clear()
            .env("TERM", "xterm-256color")
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .spawn(far_end)
            .unwrap();
        let parser = vt100::Parser::new(dimension(rows), dimension(columns), SCROLLBACK);
        let emulator = Emulator { parser, received: Vec::new(), is_closed: false };
        let terminal =
            Self { child, pty: pty.into(), shared: Arc::new((emulator.into(), Condvar::new())) };
        let (pty, shared) = (terminal.pty.clone(), terminal.shared.clone());
        std::thread::spawn(move || emulate(&pty, &shared));
        terminal
    }

    /// The program's process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends bytes as the keyboard would.
    pub fn press(&self, keys: &str) -> &Self {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Changes the window's size.
    pub fn resize(&self, columns: u16, rows: u16) {
        self.shared.0.lock().parser.set_size(dimension(rows), dimension(columns));
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    /// Waits until the screen shows `text`.
    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        self.until(text, |screen| screen.contents().contains(text))
    }

    /// Waits until the screen no longer shows `text`.
    #[track_caller]
    pub fn hides(&self, text: &str) -> &Self {
        self.until(&format!("the end of {text}"), |screen| !screen.contents().contains(text))
    }

    /// Waits for a whole frame that `fits`.
    #[track_caller]
    pub fn until(&self, what: &str, fits: impl Fn(&vt100::Screen) -> bool) -> &Self {
        let (mut emulator, deadline) = (self.shared.0.lock(), std::time::Instant::now() + PATIENCE);
        while emulator.is_mid_frame() || !fits(emulator.parser.screen()) {
            let is_hopeless =
                emulator.is_closed || self.shared.1.wait_until(&mut emulator, deadline).timed_out();
            assert!(
                !is_hopeless,
                "{what:?} has not come:\n{}",
                emulator.parser.screen().contents()
            );
        }
        self
    }

    /// The screen, between two frames.
    pub fn screen(&self) -> vt100::Screen {
        let mut emulator = self.shared.0.lock();
        self.shared.1.wait_while(&mut emulator, |it| it.is_mid_frame() && !it.is_closed);
        emulator.parser.screen().clone()
    }

    /// The scrollback and the screen, with no space at the end of a row.
    pub fn text(&self) -> String {
        let (mut screen, mut rows) = (self.screen(), Vec::new());
        for offset in (0..=screen.scrollback_len()).rev() {
            screen.set_scrollback(offset);
            rows.extend(screen.rows(0, u16::MAX).take(if offset == 0 { usize::MAX } else { 1 }));
        }
        Vec::from_iter(rows.iter().map(|row| row.trim_end())).join("\n").trim().into()
    }

    /// Waits for the program to let go of the terminal, and closes that.
    pub fn close(&mut self) {
        let mut emulator = self.shared.0.lock();
        self.shared.1.wait_while_for(&mut emulator, |it| !it.is_closed, PATIENCE);
        assert!(emulator.is_closed, "it still has the terminal");
        self.pty = pty_process::blocking::open().unwrap().0.into();
    }

    /// Every byte that the program has written.
    pub fn received(&self) -> String {
        String::from_utf8_lossy(&self.shared.0.lock().received).into()
    }

    /// Waits for the program to end, and panics unless it has left the terminal fit for a shell.
    #[track_caller]
    pub fn ends(&mut self) -> ExitStatus {
        let mut emulator = self.shared.0.lock();
        self.shared.1.wait_while_for(&mut emulator, |it| !it.is_closed, PATIENCE);
        let screen = emulator.parser.screen();
        assert!(emulator.is_closed, "it has not ended:\n{}", screen.contents());
        assert!(!screen.hide_cursor() && !screen.bracketed_paste(), "a mode is left on");
        let modes = tcgetattr(&*self.pty).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON), "it is left raw");
        self.child.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn emulate(mut pty: &Pty, (emulator, changed): &(Mutex<Emulator>, Condvar)) {
    let mut buffer = [0; 8192];
    while let Ok(count @ 1..) = pty.read(&mut buffer) {
        let (bytes, mut emulator) = (&buffer[..count], emulator.lock());
        emulator.parser.process(bytes);
        emulator.received.extend(bytes);
        for (_, answer) in
            QUERIES.iter().filter(|(query, _)| bytes.windows(query.len()).any(|it| it == *query))
        {
            let _ = pty.write_all(answer);
        }
        changed.notify_all();
    }
    emulator.lock().is_closed = true;
    changed.notify_all();
}
