//! What a request's path says about its reply.

use percent_encoding::percent_decode_str;

use crate::api::Api;

/// What the guard can do about the replies of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// Its replies have this shape.
    Of(Api),
    /// It serves the models of many makers, each in its own shape.
    ManyShapes,
    /// It streams in AWS's binary framing, which is not read.
    BinaryStream,
    /// It may be sent tools, and no call comes of it, as with a token count.
    NoCalls,
    /// Any other.
    Unknown,
}

/// By how the path ends. The first that fits counts.
const POSTED: [(&str, Endpoint); 21] = [
    ("/count_tokens", Endpoint::NoCalls),
    ("/count-tokens", Endpoint::NoCalls),
    ("/count-tokens:rawpredict", Endpoint::NoCalls),
    (":counttokens", Endpoint::NoCalls),
    ("/input_tokens", Endpoint::NoCalls),
    ("/tokenize", Endpoint::NoCalls),
    ("/cachedcontents", Endpoint::NoCalls),
    ("/chat/completions", Endpoint::Of(Api::OpenAiChat)),
    ("/responses", Endpoint::Of(Api::OpenAiResponses)),
    ("/messages", Endpoint::Of(Api::Anthropic)),
    (":generatecontent", Endpoint::Of(Api::Gemini)),
    (":streamgeneratecontent", Endpoint::Of(Api::Gemini)),
    ("/interactions", Endpoint::Of(Api::GeminiInteractions)),
    ("/converse", Endpoint::Of(Api::Bedrock)),
    // Ollama's, and many an application's own.
    ("/api/chat", Endpoint::ManyShapes),
    (":rawpredict", Endpoint::ManyShapes),
    (":streamrawpredict", Endpoint::ManyShapes),
    ("/invoke", Endpoint::ManyShapes),
    ("/converse-stream", Endpoint::BinaryStream),
    ("/invoke-with-response-stream", Endpoint::BinaryStream),
    ("/invoke-with-bidirectional-stream", Endpoint::BinaryStream),
];

impl Endpoint {
    /// It takes any spelling of the path that a server might.
    pub fn of(method: &str, path: &str) -> Self {
        let decoded = percent_decode_str(path)
            .decode_utf8_lossy()
            .to_ascii_lowercase();
        let steps: Vec<_> = decoded
            .split('/')
            .filter(|step| !matches!(*step, "" | "."))
            .collect();
        match (method, &steps[..]) {
            ("POST", [.., "responses", _, "cancel"]) => Endpoint::Of(Api::OpenAiResponses),
            ("POST", [.., "interactions", _, "cancel"]) => Endpoint::Of(Api::GeminiInteractions),
            ("GET", [.., "chat", "completions", _]) => Endpoint::Of(Api::OpenAiChat),
            ("POST", _) => {
                let path = format!("/{}", steps.join("/"));
                let found = POSTED.iter().find(|(end, _)| path.ends_with(end));
                found.map_or(Endpoint::Unknown, |(_, endpoint)| *endpoint)
            }
            // A reply that was made in the background is fetched by its id.
            ("GET", [.., "responses", _]) => Endpoint::Of(Api::OpenAiResponses),
            ("GET", [.., "interactions", _]) => Endpoint::Of(Api::GeminiInteractions),
            _ => Endpoint::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_path_goes_unguarded() {
        for path in [
            "/v1/chat/completions",
            "/chat//completions/",
            "/Chat/./Completions",
            "/chat%2Fcompletions",
        ] {
            assert_eq!(Endpoint::of("POST", path), Endpoint::Of(Api::OpenAiChat));
        }
        assert_eq!(
            Endpoint::of("POST", "/v1beta/models/m%3AstreamGenerateContent"),
            Endpoint::Of(Api::Gemini)
        );
    }

    #[test]
    fn a_token_count_is_not_taken_for_a_turn() {
        for path in [
            "/v1/messages/count_tokens",
            "/publishers/anthropic/models/count-tokens:rawPredict",
            "/model/m/count-tokens",
            "/v1/responses/input_tokens",
        ] {
            assert_eq!(Endpoint::of("POST", path), Endpoint::NoCalls, "{path}");
        }
    }
}
