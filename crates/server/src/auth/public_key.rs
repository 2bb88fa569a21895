//! One key of an identity provider, and the signatures that it made.

use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED, UnparsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use interlock_json::{Json, MAX_DEPTH, Members, Raw, parse};
use jsonwebtoken::jwk::{AlgorithmParameters, Jwk};
use jsonwebtoken::{Algorithm, DecodingKey, crypto};

pub(super) struct PublicKey {
    pub id: Option<String>,
    /// The only one that it may be used with, if the provider says.
    algorithm: Option<String>,
    material: Material,
}

enum Material {
    Common(DecodingKey),
    /// A point on P-521, for ES512, which jsonwebtoken lacks.
    P521(Vec<u8>),
}

/// A JWT whose signature has yet to be checked.
pub(super) struct SignedToken<'a> {
    pub key_id: Option<String>,
    algorithm: String,
    /// The header and the claims.
    message: &'a str,
    claims: &'a str,
    signature: &'a str,
}

impl<'a> SignedToken<'a> {
    pub fn parse(token: &'a str) -> Option<Self> {
        let (message, signature) = token.rsplit_once('.')?;
        let (header, claims) = message.split_once('.')?;
        let header = json_of(header)?;
        // `crit` lists extensions that must be understood, and we know none.
        let algorithm = header
            .text("alg")
            .filter(|_| header.get("crit").is_none())?;
        Some(SignedToken {
            key_id: header.text("kid").map(String::from),
            algorithm: algorithm.into(),
            message,
            claims,
            signature,
        })
    }
}

impl PublicKey {
    /// `None` unless it is a public key for signatures. A shared secret that is published would let anyone sign.
    pub fn of_jwk(text: Raw<'_>) -> Option<Self> {
        let members = text.members()?;
        if members
            .string("use")
            .is_some_and(|purpose| purpose != "sig")
        {
            return None;
        }
        let material = if members.string("crv").is_some_and(|curve| curve == "P-521") {
            Material::P521(point_of(&members)?)
        } else {
            let jwk: Jwk = serde_json::from_str(text.text()).ok()?;
            if matches!(jwk.algorithm, AlgorithmParameters::OctetKey(_)) {
                return None;
            }
            Material::Common(DecodingKey::from_jwk(&jwk).ok()?)
        };
        Some(PublicKey {
            id: members.string("kid").map(String::from),
            algorithm: members.string("alg").map(String::from),
            material,
        })
    }

    /// `None` unless this key signed the token.
    pub fn verified_claims(&self, token: &SignedToken) -> Option<Json> {
        if self
            .algorithm
            .as_ref()
            .is_some_and(|only| *only != token.algorithm)
        {
            return None;
        }
        let message = token.message.as_bytes();
        let is_signed = match &self.material {
            Material::Common(key) => {
                let algorithm: Algorithm = token.algorithm.parse().ok()?;
                key.family().algorithms().contains(&algorithm)
                    && crypto::verify(token.signature, message, key, algorithm).ok()?
            }
            Material::P521(point) => {
                let key = UnparsedPublicKey::new(&ECDSA_P521_SHA512_FIXED, point);
                token.algorithm == "ES512"
                    && key.verify(message, &bytes_of(token.signature)?).is_ok()
            }
        };
        json_of(token.claims).filter(|_| is_signed)
    }
}

/// In SEC 1's uncompressed form. Some providers leave out a coordinate's leading zeros.
fn point_of(jwk: &Members) -> Option<Vec<u8>> {
    const COORDINATE_BYTES: usize = 66;
    let mut point = vec![4];
    for name in ["x", "y"] {
        let coordinate = bytes_of(&jwk.string(name)?)?;
        point.extend(vec![0; COORDINATE_BYTES.checked_sub(coordinate.len())?]);
        point.extend(coordinate);
    }
    Some(point)
}

fn bytes_of(base64: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(base64).ok()
}

fn json_of(base64: &str) -> Option<Json> {
    parse(std::str::from_utf8(&bytes_of(base64)?).ok()?, MAX_DEPTH).ok()
}
