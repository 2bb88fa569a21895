//! A check's `else`: text for the model, in which paths stand for values.

use interlock_json::{Json, clip};

const LONGEST_VALUE: usize = 300;
const NO_VALUE: &str = "(none)";

/// Text that may hold `{args.…}` and `{facts.…}`. Other braces are text.
#[derive(Clone, Debug)]
pub struct Advice {
    source: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    /// It starts with `args` or `facts`.
    Path(Vec<String>),
}

impl Advice {
    /// A path that is not `meant` as one stays text.
    pub(crate) fn parse(source: &str, mut is_meant: impl FnMut(&[String]) -> bool) -> Self {
        let mut parts = Vec::new();
        let mut rest = source;
        while let Some((before, after)) = rest.split_once('{') {
            parts.push(Part::Text(before.into()));
            let braced = after.split_once('}');
            match braced.and_then(|(inside, after)| Some((path_in(inside)?, after))) {
                Some((path, after)) if is_meant(&path) => {
                    parts.push(Part::Path(path));
                    rest = after;
                }
                _ => {
                    parts.push(Part::Text("{".into()));
                    rest = after;
                }
            }
        }
        parts.push(Part::Text(rest.into()));
        Advice {
            source: source.into(),
            parts,
        }
    }

    /// As it was written.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The paths in it, each as its steps.
    pub fn paths(&self) -> impl Iterator<Item = &[String]> {
        self.parts.iter().filter_map(|part| match part {
            Part::Path(path) => Some(&path[..]),
            Part::Text(_) => None,
        })
    }

    /// `shown` has the members `args` and `facts`, with only what the model may see.
    pub fn fill(&self, shown: &Json) -> String {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(literal) => text += literal,
                Part::Path(path) => match shown.pointer(&format!("/{}", path.join("/"))) {
                    Some(value) => text += &clip(&value.to_plain_text(), LONGEST_VALUE),
                    None => text += NO_VALUE,
                },
            }
        }
        text
    }
}

/// The steps of `facts.legs[0].status`, or of `facts.legs.0.status`.
fn path_in(inside: &str) -> Option<Vec<String>> {
    let dotted = inside.replace('[', ".").replace(']', "");
    let steps: Vec<_> = dotted.split('.').map(String::from).collect();
    let is_step = |step: &String| {
        !step.is_empty()
            && step
                .chars()
                .all(|c| c.is_alphanumeric() || "_-".contains(c))
    };
    let has_root = matches!(&steps[..], [root, _, ..] if root == "args" || root == "facts");
    (has_root && steps.iter().all(is_step)).then_some(steps)
}
