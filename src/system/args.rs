//! Another program's command line.

/// Removes every `FLAG VALUE` and `FLAG=VALUE` from `args`, and returns the values.
pub fn take_flag(args: &mut Vec<String>, flag: &str) -> Vec<String> {
    let mut all = std::mem::take(args).into_iter();
    let mut values = Vec::new();
    while let Some(arg) = all.next() {
        match arg.strip_prefix(flag) {
            Some("") => values.push(all.next().unwrap_or_default()),
            Some(joined) if joined.starts_with('=') => values.push(joined[1..].into()),
            _ if arg == "--" => args.extend([arg].into_iter().chain(all.by_ref())),
            _ => args.push(arg),
        }
    }
    values
}
