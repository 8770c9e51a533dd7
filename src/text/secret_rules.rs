//! What secrets look like.

/// A kind of secret, the lower-case signs of which a match must hold one, and its pattern. The
/// first group, if any, is the secret part. A pattern is compiled only once a text has shown one of
/// its signs, which spares a hook several milliseconds.
pub type Rule = (&'static str, &'static [&'static str], &'static str);

/// Formats that are a credential wherever they stand.
pub const TOKENS: &[Rule] = &[
    (
        GITHUB_TOKEN,
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    ),
    ("GitLab token", &["glpat-"], r"glpat-[\w-]{20,}"),
    ("Anthropic key", &["sk-ant-"], r"sk-ant-[\w-]{16,}"),
    ("OpenAI key", &["sk-"], r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    ("AWS access key", &["akia", "asia"], r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (
        "Google key",
        &["aiza", "gocspx-", "ya29."],
        r"AIza[\w-]{35}|GOCSPX-[\w-]{24,}|\bya29\.[\w-]{30,}",
    ),
    (
        "Slack token",
        &["xox", "hooks.slack"],
        r"xox[abeprs]-[A-Za-z0-9-]{10,}|hooks\.slack\.com/services/[\w/]{24,}",
    ),
    ("Stripe key", &["k_live_", "whsec_"], r"[sr]k_live_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}"),
    (
        "package registry token",
        &["npm_", "pypi-", "hf_"],
        r"\bnpm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40,}|\bhf_[A-Za-z0-9]{30,}",
    ),
    ("SendGrid key", &["sg."], r"\bSG\.[\w-]{20,}\.[\w-]{40,}"),
    ("JSON web token", &["eyj"], r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"),
    (
        "private key",
        &["-----begin"],
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:.*?-----END [A-Z ]*-----|.*)",
    ),
];
pub const GITHUB_TOKEN: &str = "GitHub token";
const SECRET_NAMES: &[&str] =
    &["secret", "token", "passw", "_key", "-key", "apikey", "accesskey", "privatekey"];

/// Places where a credential stands. Code and tests fill them with harmless words too, so only a
/// value that looks generated counts as a finding; any value is hidden.
pub const PLACES: &[Rule] = &[
    ("password in a URL", &["://"], r#"://[^\s/:@"']*:([^\s/@"']+)@"#),
    (
        "authorization header",
        &["authorization"],
        r#"(?i)authorization["']?\s*[:=]\s*["']?(?:bearer|basic|token) +([\w.~+/=-]{8,})"#,
    ),
    (
        "secret in an assignment",
        SECRET_NAMES,
        concat!(
            r#"(?i)(?:secret|token|passw(?:or)?d|(?:api|access|private|"#,
            r#"secret)[_-]?key)["']?[ \t]*(?:=>|:=|[:=])[ \t]*["']([^\s"']{6,})["']"#,
        ),
    ),
    (
        "secret in an assignment",
        SECRET_NAMES,
        concat!(
            r#"(?m)(?:SECRET|TOKEN|PASSW(?:OR)?D|(?:API|ACCESS|PRIVATE|SECRET)_?KEY|--"#,
            r#"(?:password|token|api-key))=([^\s"'$][^\s"']{5,})"#,
        ),
    ),
    (
        "secret in an assignment",
        SECRET_NAMES,
        concat!(
            r"(?im)(?:secret|token|passw(?:or)?d|(?:api|access|private|",
            r"secret)[_-]?key)[ \t]*[:=][ \t]*([a-z+/_-]*[0-9][\w+/=-]{5,})[ \t\r]*$",
        ),
    ),
];

/// How people mention a secret in a sentence or a command. These would spoil a log or a diff, and
/// are for text of which only the gist matters.
pub const MENTIONS: &[Rule] = &[
    (
        "secret in a sentence",
        &[
            "secret",
            "token",
            "passw",
            "passphrase",
            "key",
            "bearer",
            "パスワード",
            "トークン",
            "キー",
        ],
        concat!(
            r#"(?i)(?:(?:secret|token|passw(?:or)?d|passphrase|"#,
            r#"(?:api|access|private|secret)[ _-]?key|bearer)(?: is| ?[:=])?[ "'`]*|"#,
            r#"(?u:パスワード|トークン|キー)"#,
            r#"(?u:[はが:： 「])*)([[:graph:]&&[^"'`(]]*[0-9!@#][[:graph:]&&[^"'`(]]*)"#,
        ),
    ),
    (
        "secret in a sentence",
        &["passw", "passphrase", "パスワード"],
        concat!(
            r#"(?i)(?:pass(?:w(?:or)?d|phrase)(?:=|: | is ["'`])|(?u:パスワード[は:：] ?「?))"#,
            r#"([[:graph:]&&[^"'`]]{6,})"#,
        ),
    ),
    (
        "secret in a command",
        &[
            "mysql",
            "mariadb",
            "sshpass",
            "login",
            "redis-cli",
            "curl",
            "--pass",
            "--token",
            "--secret",
            "--api-key",
            "pass=",
            "pwd=",
        ],
        concat!(
            r#"(?:(?:mysql|mariadb)\w* (?:.* )?-p|(?:sshpass|login) (?:.*? )?-p ?|redis-cli "#,
            r#"(?:.* )?-a |curl (?:.* )?(?:-u ?|--user[ =])["']?[^\s:]*:|--"#,
            r#"(?:pass(?:word)?|token|secret|api-key) +|(?:PASS|_PWD)=)"#,
            r#"("[^"]+"|'[^']+'|[^\s"']+)"#,
        ),
    ),
    (
        "secret in a command",
        &["mongo", "requirepass", "secret", "curl", "pass:", "htpasswd", "zip ", "7z", "pw"],
        concat!(
            r#"(?:mongo\w* (?:.* )?-p ?|requirepass +|secret set (?:.* )?(?:--body[ =]|-b )|"#,
            r#"curl (?:.* )?(?:-b|--cookie) |\bpass:|htpasswd -\w*b\w* \S+ \S+ |zip "#,
            r#"(?:.* )?-P ?|7z\w? (?:.* )?-p|(?i:\bpwd?) ?[:=] ?)("[^"]+"|'[^']+'|[^\s"']+)"#,
        ),
    ),
    ("cookie", &["cookie:"], r#"(?i)cookie: *([^"'\n]*=[^"'\n]+)"#),
    (
        "secret in a pipe",
        &["-stdin", "-token", "passw", "secret", "sudo -s"],
        concat!(
            r#"(?:echo|printf)(?: -n| ["']?%s\S*)? +("[^"]+"|'[^']+'|[^\s"']+) *\|[^|\n]*"#,
            r#"(?:-stdin|-token|passw|secret|sudo -S)"#,
        ),
    ),
    // Between the name and its value may stand a type, a bracket or a fallback operator.
    (
        "secret in code",
        &["passw", "passphrase", "secret"],
        concat!(
            r#"(?i)(?:passw|passphrase|secret)\w*(?:["']\]|["']\)|: *&?(?:'static )?[\w\[\]]+|"#,
            r#" string)? *(?:=>|:=|=+|\|\||\?\?|or) *b?["'`]([^"'`\n]+)["'`]"#,
        ),
    ),
    (
        "secret in code",
        &["key", "token"],
        concat!(
            r#"(?i)(?:key|token)\w*(?:["']\]?\)?|: *&?(?:'static )?[\w\[\]]+| string)? *"#,
            r#"(?:=>|:=|=+|:|\|\||\?\?|or) *b?["'`]([^\s"'`]*[0-9][^\s"'`]*|[^\s"'`]{20,})["'`]"#,
        ),
    ),
    (
        "secret in code",
        &["key", "token", "passw", "secret"],
        r#"(?:KEY|TOKEN|PASSW|SECRET)\w*["'], *["']([^"'\n]+)["'] *\)"#,
    ),
];
