//! A trial of an agent that runs as a command. Only the proxy and the verifier measure it.

use std::time::Instant;

use eval_report::{Harness, Run, Score, Scores, Tokens};
use kernel::Fault;
use seam_agent::ModelSelected;
use seam_session::{Progress, Session};

use super::proxy::Proxy;
use super::scripts::Scripts;
use super::{Brief, TrialHost};
use crate::score::CAP_AFTER_TIMEOUT;

impl TrialHost {
    pub(super) async fn run_harness(
        &self,
        harness: &Harness,
        brief: &Brief,
        scripts: &Scripts<'_>,
    ) -> Result<Run, Fault> {
        let choice = Session::in_memory::<Progress>();
        choice.append(&brief.arm.model.as_deref().map(ModelSelected::named).unwrap_or_default())?;
        let config = self.choice.current(&choice);
        let model = self.llm.learnt_model(&self.ctx, &config).await?;
        let offer = self.llm.offer(&self.ctx, &config.provider).await.unwrap_or_default();
        offer.obstacle.map_or(Ok(()), Err)?;
        let key = match self.credentials.get().zip(offer.key_name) {
            Some((credentials, name)) => credentials.get(&name).await?.map(|found| found.value),
            None => None,
        };
        let upstream =
            offer.url.ok_or("the provider has no address for the proxy to pass requests to")?;
        let proxy =
            Proxy::start(&self.launch, &upstream, key, model.price.clone(), brief.task.limits)
                .await?;
        let variables = [
            ("TASK", brief.task.instruction.clone()),
            ("MODEL", config.model),
            ("MODEL_PROVIDER", config.provider),
            ("MODEL_URL", proxy.url.clone()),
            ("MODEL_KEY", proxy.key.clone()),
            ("MODEL_WINDOW", model.context_window.to_string()),
            ("DSH_PROGRAM", std::env::current_exe()?.to_string_lossy().into()),
        ];
        let began = Instant::now();
        let ran = scripts
            .harness(&harness.script, variables.map(|(name, value)| (name.into(), value)).into())
            .await?;
        let (seconds, count) = (began.elapsed().as_secs_f64(), proxy.finish().await);
        match (&count.outage, count.requests) {
            (_, 0) => {
                return Err(format!("{} has sent no request: {}", harness.name, ran.output).into());
            }
            (Some(outage), _) => return Err(format!("the provider has failed: {outage}").into()),
            _ if count.answered == 0 && ran.exit.is_none() => {
                return Err("the provider never answered".into());
            }
            _ => {}
        }
        let (verdict, most) =
            (scripts.verify().await?, if ran.exit.is_some() { 1.0 } else { CAP_AFTER_TIMEOUT });
        let outcome =
            verdict.as_ref().map(|it| Score { value: it.reward.min(most), findings: Vec::new() });
        Ok(Run {
            session: String::new(),
            answer: ran.output,
            seconds,
            tokens: Tokens { input: count.input, cached: count.cached, output: count.output },
            requests: Some(count.requests),
            usd: count.usd.filter(|_| !count.is_unpriced),
            verdict,
            scores: Scores { outcome, ..Scores::default() },
        })
    }
}
