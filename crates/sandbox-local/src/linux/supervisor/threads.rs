//! Threads that stay for more work, since starting one would delay every command. Work may last as
//! long as a daemon does, so none may wait in a queue, as it would in a pool of fixed size.

use std::io;
use std::sync::mpsc::{self, Sender};

use parking_lot::Mutex;

const MOST_IDLE: usize = 2;
const STACK_BYTES: usize = 256 * 1024;

type Work = Box<dyn FnOnce() + Send>;

static IDLE: Mutex<Vec<Sender<Work>>> = Mutex::new(Vec::new());

pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let idle = IDLE.lock().pop();
    if let Some(thread) = idle {
        return thread.send(Box::new(work)).map_err(|_| io::ErrorKind::BrokenPipe.into());
    }
    std::thread::Builder::new().name("supervisor".into()).stack_size(STACK_BYTES).spawn(|| {
        work();
        std::iter::from_fn(wait_for_work).for_each(|more| more());
    })?;
    Ok(())
}

/// `None` if enough threads are waiting.
fn wait_for_work() -> Option<Work> {
    let (own, work) = mpsc::channel();
    Some(IDLE.lock()).filter(|idle| idle.len() < MOST_IDLE)?.push(own);
    work.recv().ok()
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier};

    use super::*;

    #[test]
    fn no_work_waits_for_other_work_and_an_idle_thread_is_used_again() {
        const ALL: usize = 20;
        let (together, (tell, told)) = (Arc::new(Barrier::new(ALL)), mpsc::channel());
        for _ in 0..ALL {
            let (together, tell) = (together.clone(), tell.clone());
            spawn(move || {
                together.wait();
                tell.send(std::thread::current().id()).unwrap();
            })
            .unwrap();
        }
        let first = Vec::from_iter(told.iter().take(ALL));
        while IDLE.lock().is_empty() {
            std::thread::yield_now();
        }
        spawn(move || tell.send(std::thread::current().id()).unwrap()).unwrap();
        assert!(first.contains(&told.recv().unwrap()));
    }
}
