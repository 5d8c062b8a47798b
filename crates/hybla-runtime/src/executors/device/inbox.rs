//! Where released operations wait for the cuBLAS worker.

use std::sync::Arc;
use std::time::Duration;

use hybla_device::sync::{Condvar, Mutex};

use super::Link;
use crate::operation::Operation;

pub(crate) struct Inbox {
    /// That of the same device.
    pub(crate) link: Arc<Link>,
    mail: Mutex<Mail>,
    delivered: Condvar,
}

#[derive(Default)]
struct Mail {
    operations: Vec<Arc<Operation>>,
    is_closed: bool,
    is_awaited: bool,
}

impl Inbox {
    pub(super) fn new(link: &Arc<Link>) -> Self {
        Self { link: Arc::clone(link), mail: Mutex::default(), delivered: Condvar::default() }
    }

    pub(crate) fn deliver(&self, operation: Arc<Operation>) {
        let mut mail = self.mail.lock();
        mail.operations.push(operation);
        if std::mem::take(&mut mail.is_awaited) {
            drop(mail);
            self.delivered.notify_one();
        }
    }

    pub(super) fn close(&self) {
        self.mail.lock().is_closed = true;
        self.delivered.notify_one();
    }

    /// What has been delivered, and whether nothing more will be.
    pub(super) fn collect(&self) -> (Vec<Arc<Operation>>, bool) {
        let mut mail = self.mail.lock();
        (std::mem::take(&mut mail.operations), mail.is_closed)
    }

    /// Returns whether there is news.
    pub(super) fn wait(&self, limit: Option<Duration>) -> bool {
        let is_quiet = |mail: &Mail| mail.operations.is_empty() && !mail.is_closed;
        let mut mail = self.mail.lock();
        if is_quiet(&mail) {
            mail.is_awaited = true;
            mail = self.delivered.wait(mail, limit);
            mail.is_awaited = false;
        }
        !is_quiet(&mail)
    }
}
