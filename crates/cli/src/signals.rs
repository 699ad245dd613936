//! Ctrl-C and its kin. While a `Watch` lives, the first signal asks the command to stop and the
//! second ends the process. At other times a signal has its usual effect.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Once, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use terrane_platform::{self as platform, StopSignals};
use terrane_syntax::Diagnostic;

use crate::outcome::Exit;
use crate::terminal::Terminal;

/// Programs such as `timeout` send one request twice: to the process, then to its group.
const ECHO_WINDOW: Duration = Duration::from_millis(30);
/// How long a forced exit waits for the state to be stored and unlocked.
const LAST_WORK: Duration = Duration::from_secs(2);

type Action = Arc<dyn Fn() + Send + Sync>;

static WATCHES: AtomicUsize = AtomicUsize::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static ON_STOP: Mutex<Option<Action>> = Mutex::new(None);
static ON_FORCED_EXIT: Mutex<Option<Action>> = Mutex::new(None);

#[must_use = "signals are watched only while this lives"]
pub struct Watch(());

/// Hold the result while doing what must not be cut short, such as holding a lock.
pub fn watch(terminal: &Terminal) -> Watch {
    static LISTENER: Once = Once::new();
    WATCHES.fetch_add(1, Ordering::SeqCst);
    LISTENER.call_once(|| {
        let terminal = terminal.clone();
        let listening = StopSignals::catch().and_then(|signals| {
            thread::Builder::new().name("signals".into()).spawn(move || listen(signals, &terminal))
        });
        if let Err(error) = listening {
            log::warn!("cannot watch for signals: {error}");
        }
    });
    Watch(())
}

impl Drop for Watch {
    fn drop(&mut self) {
        WATCHES.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Whether the user has asked the command to stop.
pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// Fails once the user has asked the command to stop.
pub fn check() -> Result<(), Diagnostic> {
    if interrupted() {
        Err(Diagnostic::error("Interrupted", "Nothing was changed."))
    } else {
        Ok(())
    }
}

/// Sets what the first signal does, and does it now if that has already come.
pub fn on_stop(action: impl Fn() + Send + Sync + 'static) {
    let action: Action = Arc::new(action);
    *ON_STOP.lock() = Some(action.clone());
    if interrupted() {
        action();
    }
}

/// Sets the last thing that the second signal does.
pub fn on_forced_exit(action: impl Fn() + Send + Sync + 'static) {
    *ON_FORCED_EXIT.lock() = Some(Arc::new(action));
}

fn listen(mut signals: StopSignals, terminal: &Terminal) {
    while let Some(signal) = signals.wait() {
        if WATCHES.load(Ordering::SeqCst) == 0 {
            platform::die_of(signal);
        } else if INTERRUPTED.swap(true, Ordering::SeqCst) {
            force_exit(terminal);
        } else {
            let stop = ON_STOP.lock().clone();
            in_background(move || stop.inspect(|stop| stop()));
            thread::sleep(ECHO_WINDOW);
            signals.discard_pending();
            let terminal = terminal.clone();
            in_background(move || {
                terminal.notice("Interrupt received. Waiting for the work under way; interrupt again to exit at once.");
            });
        }
    }
}

fn force_exit(terminal: &Terminal) -> ! {
    let last_work = ON_FORCED_EXIT.lock().clone();
    let (terminal, (running, finished)) = (terminal.clone(), mpsc::channel::<()>());
    let also_running = running.clone();
    in_background(move || {
        last_work.inspect(|work| work());
        drop(running);
    });
    in_background(move || {
        let detail =
            "Finished changes are recorded. The next command names any that were under way.";
        terminal.end_footer();
        terminal.report(Diagnostic::error("Interrupted twice", detail));
        drop(also_running);
    });
    let _ = finished.recv_timeout(LAST_WORK);
    terrane_provider::shut_down_all();
    std::process::exit(Exit::FAILURE.0.into())
}

/// A hung provider, backend or pipe must not keep the listener from the next signal.
fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) {
    let _ = thread::Builder::new().spawn(work);
}
