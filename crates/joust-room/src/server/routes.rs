//! What each route does. All of it blocks.

use joust_core::{Bundle, Digest, Doubt, Error, ErrorKind, text};
use joust_gateway::Share;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{PosedProblem, Room, Work, WorkResult};
use crate::signing::Window;
use crate::wire::{PublicKeyReply, Reply, Ticket};
use crate::{Details, Ending, KeyFault, Statement, Subject, archive, original, wire};

pub enum Refusal {
    Said(u16, String),
    /// Its cause goes to the log alone.
    Failed(String),
}

pub type Outcome<T = String> = Result<T, Refusal>;

pub fn bad(why: impl Into<String>) -> Refusal {
    Refusal::Said(400, why.into())
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Input => bad(text::one_line(&error.message, 300)),
            _ => Self::Failed(error.with_fix()),
        }
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Outcome<T> {
    serde_json::from_slice(bytes).map_err(|_| bad("the request is not JSON with the right fields"))
}

impl Room {
    pub(super) fn public_key(&self) -> Outcome {
        if let Some(published) = self.published.get() {
            return Ok(published.clone());
        }
        let pubkey = self.sealing_key.public().to_vec();
        let quote = self.attester.quote(&self.labels.pubkey_report_data(&pubkey))?;
        Ok(self
            .published
            .get_or_init(|| json!(PublicKeyReply { pubkey, quote }).to_string())
            .clone())
    }

    pub(super) fn authenticate<T: DeserializeOwned>(
        &self,
        signed: &[u8],
        signature: &[u8],
    ) -> Outcome<T> {
        let unset = || Refusal::Said(503, "the room has no secret set".to_owned());
        match self.secret.as_ref().ok_or_else(unset)?.has_signed(signed, signature) {
            true => parse(signed),
            false => Err(Refusal::Said(401, "the signature is wrong".to_owned())),
        }
    }

    pub(super) fn admit(&self, window: &Window) -> Outcome<()> {
        window.check(crate::now()).map_err(bad)?;
        match self.nonces.take(&window.nonce).map_err(Error::from)? {
            true => Ok(()),
            false => Err(Refusal::Said(409, "the nonce has been used".to_owned())),
        }
    }

    pub(super) fn solve(&self, ticket: &Ticket, body: &[u8]) -> Outcome {
        let nonce =
            ticket.window.nonce[..].try_into().map_err(|_| bad("the nonce is not 32 bytes"))?;
        if Digest::of(body) != ticket.body_sha256 {
            return Err(bad("the body is not the one that was signed"));
        }
        let wire::Request { subject, problem, bundle, sealed_key, share } = parse(body)?;
        let bundle = archive::unpack(&bundle, archive::OWN).map_err(bad)?;
        let keyless = bundle.without_sealed_key();
        // A king that was seated before its lane had a room may still hold a sealed key.
        if !(keyless.is_named(&subject.bundle) || bundle.is_named(&subject.bundle))
            || sealed_key.as_ref().map(Digest::of) != subject.sealed_key
        {
            return Err(bad("the bundle or the sealed key is not the one that the subject names"));
        }
        let asked = Digest::of(&problem.0);
        let WorkResult {
            ending,
            agent_environment,
            usage,
            fault,
            fault_kind,
            doubt,
            rest,
            artifacts,
        } = self.work(&subject, (problem.0, &bundle), (sealed_key.as_deref(), share))?;
        let details = Details {
            salt: crate::random(),
            problem: asked,
            agent_environment,
            usage,
            fault,
            fault_kind,
            doubt,
            artifacts: artifacts.hashes(),
        };
        let statement =
            Statement { nonce: Digest(nonce), subject, ending, details: details.digest() };
        let quote = self.attester.quote(&statement.report_data())?;
        Ok(serde_json::to_string(&Reply { ending, details, artifacts, rest, quote })
            .expect("it serialises"))
    }

    pub(super) fn run(&self, request: &original::Request) -> Outcome {
        let bundle = archive::unpack(&request.bundle, archive::ORIGINAL).map_err(bad)?;
        if self.labels.binding(&bundle) != request.bundle_sha256 {
            return Err(bad("`bundle_sha256` is not the bundle's binding"));
        }
        let PosedProblem { subject, problem } = self.solver.pose(&request.project_key, &bundle)?;
        let sealed_key =
            self.solver.terms(&subject, &bundle)?.contestants_pay.then_some(&*request.sealed_key);
        let worked = self.work(&subject, (problem, &bundle), (sealed_key, None))?;
        if let Some(Doubt::Outage(error)) = worked.doubt {
            return Err(Refusal::Failed(error.with_fix()));
        }
        let said = self.as_the_original(&subject, &worked, &request.window);
        Ok(request.reply(said, |report_data| self.attester.quote(report_data))?)
    }

    fn work(
        &self,
        subject: &Subject,
        (problem, bundle): (Vec<u8>, &Bundle),
        (sealed_key, share): (Option<&str>, Option<Share>),
    ) -> Outcome<WorkResult> {
        let provider = self.solver.terms(subject, bundle)?.provider;
        let key = match sealed_key
            .map(|sealed| self.sealing_key.open(sealed, &provider, self.labels.binding(bundle)))
            .transpose()
        {
            Ok(key) => key,
            Err(fault) => return Ok(WorkResult::key_failed(fault)),
        };
        let work = Work { subject, problem, bundle: bundle.without_sealed_key(), key, share };
        self.solver.solve(work).map_err(|error| Refusal::Failed(error.with_fix()))
    }

    /// The report and its provenance.
    fn as_the_original(
        &self,
        subject: &Subject,
        worked: &WorkResult,
        window: &Window,
    ) -> (Value, Value) {
        let answer = worked.artifacts.get(Details::ANSWER).map(serde_json::from_slice::<Value>);
        let report = match (worked.ending, answer) {
            (Ending::KeyFailed(fault), _) => {
                let reason = match fault {
                    KeyFault::Absent | KeyFault::NotBoundToBundle => fault,
                    _ => KeyFault::Unreadable,
                };
                json!({ "status": "credential_failure", "reason": reason, "detail": fault.words() })
            }
            (_, Some(Ok(answer))) => json!({ "success": true, "report": answer }),
            _ => json!({ "success": false, "error": worked.fault }),
        };
        let refused =
            joust_gateway::refusals(worked.artifacts.get(Details::EXCHANGES).unwrap_or_default());
        let bad_requests = refused.iter().filter(|&&status| status == 400).count();
        let failed = |fault| u32::from(worked.ending == Ending::KeyFailed(fault));
        let unpaid = failed(KeyFault::OutOfCredit);
        let rejected = failed(KeyFault::Rejected);
        let throttled = failed(KeyFault::Throttled);
        let usage = worked.usage;
        let provenance = json!({
            "job_id": hex::encode(&window.nonce),
            "attested": self.attester.is_attested(),
            "model": subject.model.name,
            "artifacts": worked.artifacts.hashes(),
            "inference_summary": {
                "requests": usage.calls + unpaid + rejected + throttled,
                "tokens": usage.input_tokens + usage.output_tokens,
                "ok": (usage.calls as usize).saturating_sub(refused.len()),
                "payment_required": unpaid,
                "unauthorized": rejected,
                "bad_request": bad_requests,
                "unreachable": 0,
                "other": refused.len() - bad_requests + throttled as usize,
            },
        });
        (report, provenance)
    }
}
