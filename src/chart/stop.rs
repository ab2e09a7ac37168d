//! Cancellation and deadlines.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::simd::AlignedBuffer;
use crate::{Error, ErrorKind, Result};

/// A cancellation flag with which any thread can stop the parsers that have it in their
/// [options](crate::Options). Clones share it.
///
/// ```
/// # #[cfg(feature = "english")] {
/// use pleach::{Cancel, ErrorKind, Grammar, Options, Parser};
///
/// let (cancel, mut options) = (Cancel::default(), Options::default());
/// options.cancel = Some(cancel.clone());
/// let mut parser = Parser::new(&Grammar::english()?, &options)?;
/// cancel.set(true);
/// assert_eq!(parser.parse_text("Owls hunt.").unwrap_err().kind(), ErrorKind::Cancelled);
/// # }
/// # Ok::<(), pleach::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Cancel(Arc<CancelState>);

type Callback = Box<dyn Fn() -> bool + Send + Sync>;

#[derive(Default)]
struct CancelState {
    is_set: AtomicBool,
    /// The callback, and the only thread that calls it.
    callback: Option<(Callback, ThreadId)>,
}

// A panic in the callback leaves the flag valid.
impl RefUnwindSafe for CancelState {}

impl Cancel {
    /// Creates a flag that sets itself once `should_cancel` returns true, for hosts that must poll
    /// for signals. Only the thread that calls this function runs the callback, while it parses or
    /// waits for a [`ParserPool`](crate::ParserPool). That happens several times a sentence, so an
    /// expensive callback should limit its own rate.
    pub fn from_callback(should_cancel: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let callback = Some((Box::new(should_cancel) as Callback, thread::current().id()));
        Self(Arc::new(CancelState { callback, ..CancelState::default() }))
    }

    /// While the flag is set, running and later calls fail with [`ErrorKind::Cancelled`].
    pub fn set(&self, is_set: bool) {
        self.0.is_set.store(is_set, Ordering::Relaxed);
    }

    /// Whether the flag is set, after running the callback if this thread owns one.
    pub fn is_set(&self) -> bool {
        if self.0.is_set.load(Ordering::Relaxed) {
            return true;
        }
        let is_cancelled = (self.0.callback.as_ref())
            .is_some_and(|(callback, owner)| *owner == thread::current().id() && callback());
        if is_cancelled {
            self.set(true);
        }
        is_cancelled
    }
}

impl fmt::Debug for Cancel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cancel").field(&self.0.is_set).finish()
    }
}

impl PartialEq for Cancel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Whether the target has a clock. On `wasm32-unknown-unknown`, `Instant::now` panics.
const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// The conditions that end the current call.
#[derive(Clone, Default)]
pub(crate) struct Stop {
    /// The flag of the options, and that of one call to a pool.
    cancel_flags: [Option<Cancel>; 2],
    deadline: Option<Instant>,
    /// Whether a timeout was requested on a target without a clock.
    has_unsupported_timeout: bool,
}

impl Stop {
    /// Creates the conditions of a call that begins now.
    pub fn start(time_limit: Option<Duration>, cancel: Option<&Cancel>) -> Self {
        Self { cancel_flags: [cancel.cloned(), None], ..Self::default() }.with_timeout(time_limit)
    }

    /// Also stops once `call_cancel` is set.
    #[must_use]
    pub fn with_cancel(mut self, call_cancel: Option<&Cancel>) -> Self {
        self.cancel_flags[1] = call_cancel.cloned();
        self
    }

    /// Also stops once `timeout` has passed, counted from now.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Option<Duration>) -> Self {
        if !HAS_CLOCK {
            self.has_unsupported_timeout |= timeout.is_some();
            return self;
        }
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.deadline = self.deadline.into_iter().chain(deadline).min();
        self
    }

    /// Fails if the call is cancelled or past its deadline.
    pub fn check(&self) -> Result<()> {
        if self.cancel_flags.iter().flatten().any(Cancel::is_set) {
            return Err(Error::new(ErrorKind::Cancelled, "the parse was cancelled"));
        }
        if !HAS_CLOCK && self.has_unsupported_timeout {
            let message = "time_limit and sentence_timeout need a clock, which this target lacks";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        match self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            true => Err(Error::new(ErrorKind::TimedOut, "the parse exceeded its time limit")),
            false => Ok(()),
        }
    }

    /// As [`Self::poll`], for a forest node, which takes long if it has many edges.
    #[inline(always)]
    pub fn poll_node(&self, step: usize, edge_count: usize) -> Result<()> {
        if edge_count >= 128 { self.check() } else { self.poll(step) }
    }

    /// Calls [`Self::check`] on every 256th of a long run of short steps.
    #[inline(always)]
    pub fn poll(&self, step: usize) -> Result<()> {
        if step % 256 == 255 { self.check() } else { Ok(()) }
    }
}

/// Grows `buffer` to `len` floats in steps, since touching a gigabyte of new pages takes a second.
pub(super) fn grow_cancellably(buffer: &mut AlignedBuffer, len: usize, stop: &Stop) -> Result<()> {
    const FLOATS_PER_STEP: usize = 1 << 22;
    buffer.reserve(len)?;
    while buffer.len() < len {
        buffer.grow(len.min(buffer.len() + FLOATS_PER_STEP))?;
        stop.check()?;
    }
    Ok(())
}
