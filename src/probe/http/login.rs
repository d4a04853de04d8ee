//! A single sign-on page, which answers 200 while the service behind it is dead.

use url::Url;

/// A site often sends its visitors from its bare name to `www`, or back.
pub fn is_on_another_host(asked: &Url, reached: &Url) -> bool {
    let [asked, reached] = [asked, reached].map(|url| url.host_str().unwrap_or_default());
    asked.trim_start_matches("www.") != reached.trim_start_matches("www.")
}

pub fn asks_for_a_password(page: &[u8]) -> bool {
    let page = String::from_utf8_lossy(page).to_lowercase();
    let mut fields = page.split("<input").skip(1).filter_map(|rest| rest.split('>').next());
    fields.any(|field| field.replace(['"', '\'', ' '], "").contains("type=password"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_password_field_makes_a_login_page() {
        for (page, is_login) in [
            ("<INPUT name=p\n TYPE = 'Password'/>", true),
            ("<input type=text><input type=password>", true),
            ("<style>input[type=password] {}</style><input type=search> type=password", false),
        ] {
            assert_eq!(asks_for_a_password(page.as_bytes()), is_login, "{page}");
        }
    }

    #[test]
    fn www_is_the_same_host() {
        let url = |text: &str| Url::parse(text).unwrap();
        assert!(!is_on_another_host(&url("http://a.test"), &url("https://www.a.test:8443")));
        assert!(is_on_another_host(&url("https://a.test"), &url("https://login.a.test")));
    }
}
