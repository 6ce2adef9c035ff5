//! Trying a request again, and how long to wait first.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use ureq::http::HeaderMap;

use crate::{Error, Result, files::FileOptions};

/// The hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(310);

/// Why a request failed, and whether that is worth another try.
pub(super) enum Failure {
    Transient(Error),
    /// The server wants fewer requests, and may have said for how long.
    RateLimited(Error, Option<Duration>),
    Permanent(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Permanent(error.into())
    }
}

/// Tries until `attempt` succeeds, fails for good, or has failed too often with no new record in
/// the progress that it reports: three times, or six against a rate limit.
pub(super) fn retry<T>(
    options: &FileOptions,
    mut attempt: impl FnMut(&mut u64) -> std::result::Result<T, Failure>,
) -> Result<T> {
    let (mut record, mut failures, mut refusals) = (0, 0, 0);
    loop {
        let mut reached = 0;
        let failure = match attempt(&mut reached) {
            Ok(value) => return Ok(value),
            Err(failure) => failure,
        };
        let has_advanced = reached > record;
        if has_advanced {
            (record, failures, refusals) = (reached, 0, 0);
        }
        let (error, wait) = match failure {
            Failure::Permanent(error) => return Err(error),
            Failure::Transient(error) => {
                failures += u32::from(!has_advanced);
                (error, Duration::from_millis(50 << (2 * failures)))
            }
            Failure::RateLimited(error, asked) => {
                refusals += 1;
                (error, asked.unwrap_or(Duration::from_millis(125 << refusals)))
            }
        };
        if failures == 3 || refusals == 6 || wait > LONGEST_WAIT {
            return Err(error);
        }
        log::warn!("{error}; trying again in {wait:.0?}");
        sleep(wait, options)?;
    }
}

fn sleep(wait: Duration, options: &FileOptions) -> Result<()> {
    let end = Instant::now() + wait;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        options.check_cancel()?;
        std::thread::sleep(left.min(Duration::from_millis(50)));
    }
    Ok(())
}

/// How long an answer asks the client to wait: until a spent quota returns (`RateLimit`), or else
/// as `Retry-After` says.
pub(super) fn asked_wait(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let quota = |policy: &str| {
        let parameter = |name| {
            let mut parameters = policy.split(';').filter_map(|it| it.split_once('='));
            parameters.find(|(key, _)| key.trim() == name)?.1.trim().parse::<u64>().ok()
        };
        // The time is rounded down.
        parameter("t").filter(|_| parameter("r") == Some(0)).map(|left| left.saturating_add(1))
    };
    let retry_after = |value: &str| {
        value.parse().ok().or_else(|| {
            let date = jiff::fmt::rfc2822::parse(value).ok()?;
            Some((date.timestamp().as_second() - now.as_second()).max(0) as u64)
        })
    };
    let spent =
        header("ratelimit").and_then(|policies| policies.split(',').filter_map(quota).max());
    spent.or_else(|| retry_after(header("retry-after")?)).map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use siskin_ggml::Cancel;

    use super::*;
    use crate::ErrorKind;

    #[test]
    fn the_wait_is_read_from_either_header() {
        let cases = [
            ("ratelimit", r#""api";r=0;t=55"#, Some(56)),
            ("ratelimit", r#""api";r=9;t=200, "pages"; r=0; t=3"#, Some(4)),
            ("ratelimit", r#""api";r=9;t=55"#, None),
            ("retry-after", "120", Some(120)),
            ("retry-after", "Thu, 01 Jan 1970 00:01:30 GMT", Some(30)),
            ("retry-after", "Thu, 01 Jan 1970 00:00:30 GMT", Some(0)),
            ("retry-after", "-1", None),
        ];
        for (name, value, seconds) in cases {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let wait = asked_wait(&headers, Timestamp::from_second(60).unwrap());
            assert_eq!(wait, seconds.map(Duration::from_secs), "{value}");
        }
    }

    #[test]
    fn a_wait_can_be_cancelled() {
        let cancel = Cancel::new();
        let outcome = retry::<()>(&FileOptions::new().cancel(&cancel), |_| {
            cancel.cancel();
            Err(Failure::RateLimited(Error::invalid_input("busy"), Some(LONGEST_WAIT)))
        });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    }
}
