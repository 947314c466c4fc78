//! Learns the secrets that lie around a session, and masks them in each call's result.

mod files;
mod invariant;
mod labels;
mod values;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use kernel::{Band, Ctx, Fault, Late, Next, Plugin, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_credentials::{Credentials, Mask, Secrets};
use seam_fs::{FileSystem, OwnFiles};
use seam_session::{Block, Session};
use seam_spill::Spills;
use seam_tools::{Execute, Output};
use serde_json::Value;

use values::Secret;

const MAX_SECRETS: usize = 2000;

kernel::needs! {
    /// Provides the secrets.
    pub struct SecretMask {
        launch: Use<Launch>,
        fs: Late<dyn FileSystem>,
        own: Late<OwnFiles>,
        credentials: Late<dyn Credentials>,
        spills: Late<dyn Spills>,
    }
}

/// What a session and its subagents have learnt. Nothing is forgotten, since a value can outlive
/// its file.
#[derive(Default)]
struct Known {
    marks: Mutex<BTreeMap<String, String>>,
    mask: Mutex<Arc<Mask>>,
    spent_numbers: OnceLock<HashMap<String, usize>>,
    has_variables: tokio::sync::OnceCell<()>,
}

impl Plugin for SecretMask {
    const NAME: &'static str = "secret-mask";
    const PROVIDES: &'static [&'static str] = &[<dyn Secrets>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        let this = Arc::new(this);
        ctx.provide::<dyn Secrets>(this.clone())?;
        ctx.in_band(Band::Last).around(move |call, next| this.clone().run(call, next))?;
        Ok(())
    }
}

impl Secrets for SecretMask {
    fn mask(&self, session: &Session) -> Arc<Mask> {
        session.root().local::<Known>().mask.lock().clone()
    }
}

impl SecretMask {
    async fn run(self: Arc<Self>, call: Execute, next: Next<Execute>) -> Result<Output, Fault> {
        let invocation = call.0.clone();
        let session = invocation.agent.session();
        let learn_once = || async { learn(session, self.in_variables_and_keys().await) };
        session.root().local::<Known>().has_variables.get_or_try_init(learn_once).await?;
        let earlier = self.mask(session);
        self.learn_before(&invocation).await?;
        let command = invocation.declared.command.as_deref();
        command.map_or(Ok(()), |command| labels::refuse_in(command, &self.mask(session)))?;
        let mut output = next.run(call).await?;
        if command.is_some() || !invocation.declared.reads.is_empty() {
            let withheld = |cause| format!("the call ran, but its output is withheld: {cause}");
            let printed = Block::text_of(&output.content);
            self.learn_after(&invocation, &printed).await.map_err(withheld)?;
        }
        let mask = self.mask(session);
        hide(&mask, &mut output);
        // Long output is saved as it arrives, which can be before its secret is known.
        if let Some(spills) = self.spills.get().filter(|_| !Arc::ptr_eq(&earlier, &mask))
            && let Err(error) =
                spills.erase(session.id(), Box::new(move |it| mask.places(it))).await
        {
            invocation.agent.ctx().warn(format!("saved output may hold a new secret: {error}"));
        }
        Ok(output)
    }

    async fn in_variables_and_keys(&self) -> Vec<Secret> {
        let variables =
            self.launch.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let mut found = Vec::from_iter(
            variables.flat_map(|(name, value)| values::of(name, &format!("{name}="), value)),
        );
        if let Some(store) = self.credentials.get() {
            for name in store
                .stored()
                .await
                .unwrap_or_default()
                .into_iter()
                .chain(store.footprint().variables)
            {
                let key = store
                    .get(&name)
                    .await
                    .ok()
                    .flatten()
                    .filter(|key| values::is_distinct(&key.value));
                found.extend(key.map(|key| Secret::alone(&name, &key.value)));
            }
        }
        found
    }
}

fn learn(session: &Session, found: Vec<Secret>) -> Result<(), Fault> {
    if found.is_empty() {
        return Ok(());
    }
    let known = session.root().local::<Known>();
    let spent = known.spent_numbers.get_or_init(|| labels::spent_numbers(session.root()));
    let mut marks = known.marks.lock();
    let (count, mut taken) = (marks.len(), HashSet::<String>::from_iter(marks.values().cloned()));
    for secret in found {
        if secret.is_label() || marks.contains_key(&secret.text()) {
            continue;
        }
        if marks.len() >= MAX_SECRETS {
            return Err(format!("over {MAX_SECRETS} secrets would have to be masked; keep files of made-up ones in a folder named `fixtures`, or set `secret-mask.disabled`").into());
        }
        let first = spent.get(&secret.name).map_or(1, |highest| highest + 1);
        let mark = (first..).map(|n| secret.mark(n)).find(|mark| taken.insert(mark.clone()));
        marks.insert(secret.text(), mark.unwrap_or_default());
    }
    if marks.len() > count {
        *known.mask.lock() = Mask::new(marks.clone())?.into();
    }
    Ok(())
}

fn hide(mask: &Mask, output: &mut Output) {
    let messages = output.context.iter_mut().flat_map(|message| &mut message.content);
    for block in output.content.iter_mut().chain(messages) {
        if let Block::Text { text } = block {
            mask.hide_in(text);
        }
    }
    output.failure.iter_mut().for_each(|failure| mask.hide_in(&mut failure.message));
    let mut values = vec![&mut output.value];
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => mask.hide_in(text),
            Value::Array(items) => values.extend(items),
            Value::Object(members) => values.extend(members.values_mut()),
            _ => {}
        }
    }
}
