//! Reads a list in two round trips: its first page, then all the others at once.
//!
//! Only the headers say whether more follows, since GitLab may send a short
//! page in the middle. A link gives a page's number and is never followed.

use http::header::LINK;

use super::Reply;
use super::network::MAX_AT_ONCE;
use crate::error::{Error, Kind, Result};
use crate::system::parallel::each;

/// The most that GitHub and GitLab put on a page. Gitea lowers it to its own cap.
pub const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 1000;
/// How many pages to fetch at once when the first few may be enough.
const FEW_AT_ONCE: usize = 4;
/// How many pages to look through for enough items, before making do with fewer.
const MAX_PAGES_FOR_ENOUGH: usize = 20;

#[derive(Clone)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_next: bool,
    /// The last page's number, where the server has counted.
    last: Option<usize>,
}

impl<T> Page<T> {
    pub fn new(items: Vec<T>, reply: &Reply) -> Self {
        let number = |name| reply.headers().get(name)?.to_str().ok()?.parse().ok();
        let linked_last = || {
            let (_, query) = link(reply, "last")?.split_once('?')?;
            let mut pairs = query.split('&');
            pairs.find_map(|pair| pair.strip_prefix("page=")?.parse().ok())
        };
        Self {
            items,
            has_next: link(reply, "next").is_some() || number("x-next-page").is_some(),
            last: number("x-total-pages").or_else(linked_last),
        }
    }

    pub fn filter_map<U>(self, convert: impl FnMut(T) -> Option<U>) -> Page<U> {
        Page {
            items: self.items.into_iter().filter_map(convert).collect(),
            has_next: self.has_next,
            last: self.last,
        }
    }
}

/// Returns the target of the `Link` with this relation.
fn link<'a>(reply: &'a Reply, relation: &str) -> Option<&'a str> {
    let wanted = format!("rel=\"{relation}\"");
    let values = reply.headers().get_all(LINK).iter();
    // A target may hold commas, but never an angle bracket.
    values
        .flat_map(|value| value.to_str().unwrap_or_default().split('<'))
        .filter_map(|entry| entry.split_once('>'))
        .find_map(|(target, parameters)| parameters.contains(&wanted).then_some(target))
}

/// Returns the items of every page. `fetch` takes a page's number, from 1.
pub fn all_pages<T: Send>(fetch: impl Fn(usize) -> Result<Page<T>> + Sync) -> Result<Vec<T>> {
    walk(fetch, MAX_AT_ONCE, |_, _| false)
}

/// Returns the items of as many pages as it takes to have `enough`, within a bound.
pub fn pages_until<T: Send>(
    fetch: impl Fn(usize) -> Result<Page<T>> + Sync,
    enough: impl Fn(&[T]) -> bool,
) -> Result<Vec<T>> {
    walk(fetch, FEW_AT_ONCE, |items, pages| {
        enough(items) || pages >= MAX_PAGES_FOR_ENOUGH
    })
}

/// `is_done` takes the items so far, and the number of pages that they came from.
fn walk<T: Send>(
    fetch: impl Fn(usize) -> Result<Page<T>> + Sync,
    at_once: usize,
    is_done: impl Fn(&[T], usize) -> bool,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let (mut next, mut last) = (1, 1);
    while next <= MAX_PAGES {
        let end = last.clamp(next, next + at_once - 1);
        let mut has_next = false;
        for page in each(next..=end, &fetch) {
            let page = page?;
            items.extend(page.items);
            (has_next, last) = (page.has_next, page.last.unwrap_or(0));
        }
        if !has_next || is_done(&items, end) {
            return Ok(items);
        }
        next = end + 1;
    }
    Err(Error::new(
        Kind::Failure,
        format!("the tracker's list goes on for more than {MAX_PAGES} pages"),
        "name the issues that you want",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(items: Vec<usize>, name: &str, value: &str) -> Page<usize> {
        let reply = http::Response::builder().header(name, value);
        Page::new(items, &reply.body(bytes::Bytes::new()).unwrap())
    }

    #[test]
    fn links_are_read_past_commas_and_look_alike_parameters() {
        let links = r#"<https://h/i?labels=a,b&page=2>; rel="next", <https://h/i?per_page=100&page=7>; rel="last""#;
        let page = page(vec![], "link", links);
        assert_eq!((page.has_next, page.last), (true, Some(7)));
    }

    #[test]
    fn an_empty_page_in_the_middle_does_not_end_the_list() {
        let items = all_pages(|number| {
            Ok(match number {
                1 => page(vec![1], "x-next-page", "2"),
                2 => page(vec![], "x-next-page", "3"),
                _ => page(vec![number], "x-next-page", ""),
            })
        });
        assert_eq!(items.unwrap(), [1, 3]);
    }

    #[test]
    fn a_search_for_enough_gives_up() {
        let pages = pages_until(|n| Ok(page(vec![n], "x-next-page", "2")), |_| false);
        assert_eq!(pages.unwrap().len(), MAX_PAGES_FOR_ENOUGH);
    }

    #[test]
    fn a_list_that_never_ends_is_an_error() {
        let error = all_pages(|_| Ok(page(vec![], "x-next-page", "2"))).unwrap_err();
        assert_eq!(error.kind, Kind::Failure);
    }
}
