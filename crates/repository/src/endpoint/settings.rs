//! libpq's two ways to write a connection: a URL, and `key=value` pairs.
//!
//! The `url` crate cannot read these URLs, which may have several hosts and in which `+` is no space.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Error, Result};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Values by libpq's keywords. None is empty.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let after_scheme =
            text.split_once("://").filter(|(it, _)| matches!(&*it.to_lowercase(), "postgres" | "postgresql"));
        after_scheme.map_or_else(|| Self::from_pairs(text), |(_, rest)| Self::from_url(rest)).ok_or_else(|| {
            Error::Url("must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE, or host=HOST user=USER".to_owned())
        })
    }

    fn from_url(rest: &str) -> Option<Self> {
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, addresses) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let split_port = |address| match str::strip_prefix(address, '[') {
            Some(rest) => rest.split_once(']').map(|(host, port)| (host, port.trim_start_matches(':'))),
            None => Some(address.split_once(':').unwrap_or((address, ""))),
        };
        let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(split_port).collect::<Option<_>>()?;
        let (host, port) = (hosts.join(","), ports.join(","));
        let named = [("user", user), ("password", password), ("host", &host), ("port", &port), ("dbname", database)];
        let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('='));
        let mut settings = Self::default();
        for pair in named.map(Some).into_iter().chain(pairs) {
            let [key, value] = <[_; 2]>::from(pair?).map(|text| percent_decode_str(text).decode_utf8().ok());
            settings.set(&key?, &value?);
        }
        Some(settings)
    }

    fn from_pairs(mut rest: &str) -> Option<Self> {
        let mut settings = Self::default();
        loop {
            let (key, after) = rest.split_once('=')?;
            let (key, after) = (key.trim(), after.trim_start());
            key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_').then_some(())?;
            let quoted = after.strip_prefix('\'');
            let (mut characters, mut value) = (quoted.unwrap_or(after).chars(), String::new());
            loop {
                match (characters.next(), quoted) {
                    (Some('\\'), _) => value.extend(characters.next()),
                    (Some('\''), Some(_)) | (None, None) => break,
                    (Some(character), None) if character.is_whitespace() => break,
                    (character, _) => value.push(character?),
                }
            }
            settings.set(key, &value);
            rest = characters.as_str().trim_start();
            if rest.is_empty() {
                return Some(settings);
            }
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// An empty value removes the setting.
    pub(super) fn set(&mut self, key: &str, value: &str) {
        match value {
            "" => self.0.remove(key),
            _ => self.0.insert(key.to_owned(), value.to_owned()),
        };
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The values of a setting that has one for each host.
    pub(super) fn list(&self, key: &str) -> Vec<&str> {
        self.get(key).map(|values| values.split(',').collect()).unwrap_or_default()
    }

    /// A URL that libpq reads, and any other program too. What would be unusual before the `?` goes after it.
    pub(super) fn to_url(&self) -> String {
        let encode = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let mut rest = self.0.clone();
        let mut take = |key: &str, before: &str| rest.remove(key).map(|it| format!("{before}{}", encode(&it)));
        let has_plain_host = self.get("user").and(self.get("host")).is_some_and(|host| encode(host) == host);
        let authority = [("user", ""), ("password", ":"), ("host", "@"), ("port", ":")].into_iter();
        let authority: String =
            authority.filter(|_| has_plain_host).filter_map(|(key, mark)| take(key, mark)).collect();
        let database = take("dbname", "/");
        let query: Vec<_> = rest.iter().map(|(key, value)| format!("{key}={}", encode(value))).collect();
        let mark = if query.is_empty() { "" } else { "?" };
        format!("postgres://{authority}{}{mark}{}", database.as_deref().unwrap_or("/"), query.join("&"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_are_read_as_libpq_reads_them_and_written_as_a_url() {
        for (text, expected) in [
            (
                "postgres://u:p%40w@db:6432/d?sslmode=require",
                "dbname=d host=db password=p@w port=6432 sslmode=require user=u",
            ),
            ("postgresql://db?password=a+b%2B&user=u@x", "host=db password=a+b+ user=u@x"),
            ("postgres://u@a:1,[::1]:2,c/d", "dbname=d host=a,::1,c port=1,2, user=u"),
            ("postgres://u@/d?host=%2Frun", "dbname=d host=/run user=u"),
            ("postgres://u:p#@w@db", "host=db password=p#@w user=u"),
            (r"host = a,b  password='it\'s \\ so' user=u\ v dbname=''", r"host=a,b password=it's \ so user=u v"),
        ] {
            let settings = Settings::parse(text).unwrap();
            assert_eq!(
                settings.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" "),
                expected
            );
            assert!(Settings::parse(&settings.to_url()).unwrap() == settings, "{}", settings.to_url());
        }
        for text in
            ["", "db", "mysql://db?a=b", "host=a password='b", "host=a b", "postgres://[::1", "postgres://db?ssl"]
        {
            assert!(Settings::parse(text).is_err(), "{text}");
        }
    }
}
