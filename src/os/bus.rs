//! D-Bus calls, each answered by one value. zbus sets no deadline on connecting, so callers run
//! these on a thread that they can abandon.

use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::Connection;
use zbus::wire::Type;

/// One interface of one object.
pub struct Remote<'a> {
    pub connection: &'a Connection,
    pub name: &'a str,
    pub path: &'a str,
    pub interface: &'a str,
}

impl Remote<'_> {
    pub fn call<R>(&self, method: &str, arguments: &(impl Serialize + Type)) -> zbus::Result<R>
    where
        R: DeserializeOwned + Type,
    {
        let Self { connection, name, path, interface } = *self;
        let call = connection.call_method(Some(name), path, Some(interface), method, arguments);
        zbus::block_on(call)?.body().deserialize()
    }
}
