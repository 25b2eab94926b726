//! The shapes of common credentials, and what tells a real one from a placeholder.

/// A kind's name, the literals of which it must hold one, and its pattern, whose groups are what is secret in it.
pub(super) type TokenShape = (&'static str, &'static [&'static str], &'static str);

pub(super) const PRIVATE_KEY: TokenShape = (
    "private_key",
    &["private key"],
    // The first line alone is only the name of a format. In JSON or in a quotation, other marks stand before the next.
    r#"-----BEGIN (?:[A-Z0-9]+ )?PRIVATE KEY(?: BLOCK)?-----(?:[\s>#"',+]|\\[nr]|<br ?/?>|[A-Za-z-]+: [^\n\\]*)*(?:([A-Za-z0-9+/]{16,64})|([A-Za-z0-9+/=]{4,15})\s+-----END)"#,
);

pub(super) const SHAPES: &[TokenShape] = &[
    PRIVATE_KEY,
    ("aws_access_key", &["akia", "asia"], r"(?:AKIA([A-Z0-9]{16})|ASIA([A-Z2-7]{16}))(?:\b|_)"),
    (
        "github_token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_([A-Za-z0-9]{36,})|github_pat_(\w{40,})",
    ),
    (
        "gitlab_token",
        &[
            "glpat-",
            "glrt-",
            "gldt-",
            "glptt-",
            "glft-",
            "glcbt-",
            "glimt-",
            "glagent-",
            "gloas-",
            "glsoat-",
            "glffct-",
            "gr1348941",
        ],
        r"(?:gl(?:pat|rt|dt|ptt|ft|cbt|imt|agent|oas|soat|ffct)-|GR1348941)([\w-]{20,})",
    ),
    (
        "slack_token",
        &["xox", "xapp-", "hooks.slack.com"],
        r"(?:xox[abceoprs]|xapp)-[0-9]+-([A-Za-z0-9-]{10,})|xoxd-([\w%/+=]{40,})|hooks\.slack\.com/services/T\w+/B\w+/(\w*[a-z]\w{8,})",
    ),
    ("anthropic_key", &["sk-ant-"], r"sk-ant-[a-z]+[0-9]{2}-([\w-]{32,})"),
    ("google_api_key", &["aiza", "gocspx-"], r"AIza([\w-]{35})|GOCSPX-([\w-]{28})"),
    ("stripe_key", &["k_live_", "whsec_"], r"[sr]k_live_([A-Za-z0-9]{20,})|whsec_([A-Za-z0-9]{32,})"),
    ("openai_key", &["sk-"], r"sk-([\w-]{32,})"),
    (
        "aws_secret_key",
        &["secret"],
        r#"(?i:(?:aws[_ -]?secret(?:[_ -]?access)?|secret[_ -]?access)(?:[_ -]?key)?)["'`*]*\s*(?:[:=]|=>|is|\s)[\s"'`*]*([A-Za-z0-9/+]{40})(?:[^A-Za-z0-9/+]|$)"#,
    ),
    (
        "azure_key",
        &["accountkey=", "accesskey=", "q~"],
        r"(?:Account|SharedAccess)Key=([A-Za-z0-9/+]{40,})|([\w~.]{3}[78]Q~[\w~.-]{31,34})",
    ),
    ("google_oauth_token", &["ya29.", "1//0"], r"ya29\.([\w.-]{50,})|1//0([\w-]{60,})"),
    ("jwt", &["eyj"], r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.([\w-]{20,})"),
    ("npm_token", &["npm_"], r"npm_([A-Za-z0-9]{36,})"),
    ("pypi_token", &["pypi-age"], r"pypi-AgE([\w-]{50,})"),
    ("rubygems_key", &["rubygems_"], r"rubygems_([0-9a-f]{48})"),
    ("docker_token", &["dckr_"], r"dckr_[po]at_([\w-]{24,})"),
    ("hugging_face_token", &["hf_"], r"hf_([A-Za-z0-9]{34,})"),
    ("groq_key", &["gsk_"], r"gsk_([A-Za-z0-9]{48,})"),
    ("xai_key", &["xai-"], r"xai-([A-Za-z0-9]{64,})"),
    ("perplexity_key", &["pplx-"], r"pplx-([A-Za-z0-9]{48})"),
    ("replicate_token", &["r8_"], r"r8_([A-Za-z0-9]{37})"),
    ("sendgrid_key", &["sg."], r"SG\.([\w-]{22}\.[\w-]{43})"),
    ("mailchimp_key", &["-us"], r"([0-9a-f]{32})-us[0-9]{1,2}\b"),
    ("twilio_key", &["sk"], r"SK([0-9a-f]{32})\b"),
    ("telegram_token", &[":aa"], r"(?:bot)?[0-9]{8,10}:AA([\w-]{33})"),
    ("discord_webhook", &["/api/webhooks/"], r"discord(?:app)?\.com/api/webhooks/[0-9]{17,20}/([\w-]{60,})"),
    ("digitalocean_token", &["_v1_"], r"do[opr]_v1_([0-9a-f]{64})"),
    ("shopify_token", &["shp"], r"shp(?:at|ca|pa|ss)_([0-9a-fA-F]{32})"),
    ("square_token", &["sq0"], r"sq0(?:atp|csp)-([\w-]{22,})"),
    ("atlassian_token", &["atatt3"], r"ATATT3([\w=-]{100,})"),
    ("linear_key", &["lin_api_"], r"lin_api_([A-Za-z0-9]{40})"),
    ("notion_token", &["ntn_"], r"ntn_([A-Za-z0-9]{40,})"),
    ("postman_key", &["pmak-"], r"PMAK-([0-9a-f]{24}-[0-9a-f]{34})"),
    ("databricks_token", &["dapi"], r"dapi([0-9a-f]{32})\b"),
    ("grafana_token", &["glsa_", "glc_"], r"glsa_([A-Za-z0-9]{32}_[0-9a-f]{8})|glc_([A-Za-z0-9+/]{32,})"),
    ("sentry_token", &["sntry"], r"sntry[su]_([\w+/=]{60,})"),
    ("supabase_key", &["sbp_", "sb_secret_"], r"sbp_([0-9a-f]{40})|sb_secret_([\w-]{30,})"),
    ("vault_token", &["hvs.", "hvb."], r"hv[sb]\.([\w-]{24,})"),
    ("terraform_token", &[".atlasv1."], r"[A-Za-z0-9]{14}\.atlasv1\.([\w=-]{60,})"),
    ("doppler_token", &["dp.pt.", "dp.st."], r"dp\.[ps]t\.(?:[\w-]+\.)?([A-Za-z0-9]{40,})"),
    ("pulumi_token", &["pul-"], r"pul-([0-9a-f]{40})"),
    ("tailscale_key", &["tskey-"], r"tskey-[a-z]+-([A-Za-z0-9]{8,}-[A-Za-z0-9]{20,})"),
    ("age_key", &["age-secret-key-"], r"AGE-SECRET-KEY-1([A-Z0-9]{58})"),
    ("alibaba_key", &["ltai"], r"LTAI([A-Za-z0-9]{16,20})\b"),
    ("tencent_key", &["akid"], r"AKID([A-Za-z0-9]{32})\b"),
    (URL_PASSWORD, &["@"], r#"[a-z][a-z0-9+]{1,20}://[^\s:/@"'<>]{0,64}:([^\s/@"'<>`]{8,200})@[\w\[]"#),
    (
        "url_token",
        &["token=", "key=", "secret=", "password=", "sig="],
        r"://[^\s?#]{1,2000}[?#](?:[^\s]{0,2000}[&;#])?(?:(?i:(?:(?:access|auth|api|private|refresh|id)[_-]?)?token|api[_-]?key|client_secret|sig)=([\w.~%+/-]{16,})|(?i:password)=([\w.~%+/-]{12,}))",
    ),
    (
        "authorization_header",
        &["authorization"],
        r#"(?i:authorization)["']?: *["']?(?:Bearer|Basic|[Tt]oken) +([\w.~+/-]{32,})"#,
    ),
];

const URL_PASSWORD: &str = "url_password";

const PLACEHOLDER_WORDS: [&str; 10] =
    ["example", "your", "placeholder", "redacted", "dummy", "sample", "changeme", "replace", "insert", "fake"];
/// How the secrets start that are printed in the docs of jwt.io, GitHub and Azure's storage emulator.
const PUBLISHED: [&str; 4] = ["SflKxwRJSMeKKF2Q", "KMUFsIDTnFmyG3nM", "16C7e42F292c6912", "Eby8vdM02xNOcqFl"];
/// No random key has this many of one filler in a row, or of letters or digits in their order.
const RUN: usize = 8;

/// Whether `secret`, which has the shape of `kind`, only stands for one.
pub(super) fn is_placeholder(kind: &str, secret: &str) -> bool {
    let is_spelled_out = |word: &&str| {
        let (upper, capitalised) = (word.to_uppercase(), word[..1].to_uppercase() + &word[1..]);
        secret.contains(word) || secret.contains(&upper) || secret.contains(&capitalised)
    };
    let is_run = |run: &[u8]| {
        run.iter().all(|byte| b"xX0*.".contains(byte) && *byte == run[0])
            || run.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == 1)
    };
    PLACEHOLDER_WORDS.iter().any(is_spelled_out)
        || PUBLISHED.iter().any(|start| secret.starts_with(start))
        || secret.as_bytes().windows(RUN).any(is_run)
        || if kind == URL_PASSWORD { is_made_up_password(secret) } else { is_words(secret) }
}

/// `sk-learn-pipelines-for-text-classification` is a name, and `hf_transformersIntegration…` an identifier.
fn is_words(secret: &str) -> bool {
    let pieces: Vec<&str> = secret.split(['-', '_', '.']).collect();
    let is_word = |piece: &&&str| {
        let rest = piece.get(1..).unwrap_or_default();
        piece.bytes().all(|byte| byte.is_ascii_alphabetic())
            && (rest == rest.to_lowercase() || **piece == piece.to_uppercase())
    };
    let words = pieces.iter().filter(is_word).count();
    pieces.len() > 2 && pieces.iter().all(|piece| piece.len() <= 16) && 2 * words > pieces.len()
}

/// A variable, or a word such as `mysecretpassword` or `postgres`.
fn is_made_up_password(password: &str) -> bool {
    let plain = percent_encoding::percent_decode_str(password).collect::<Vec<u8>>();
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    let classes = classes.iter().filter(|class| plain.iter().any(class)).count();
    password.starts_with(['$', '%', '[', '(']) && !password.contains(char::is_numeric)
        || password.contains(['{', '}'])
        || (classes < 3 && ["pass", "secret", "pwd", "token"].iter().any(|word| password.to_lowercase().contains(word)))
        || classes < 2
}
