//! The product booted inside the test, for tests that add plugins or act as a host.

use std::sync::Arc;

use dsh_boot::{Booted, Product};
use kernel::{Ctx, Fault, Service, Use};
use launch::Launch;
use seam_agent::{Agent, Agents};
use seam_session::{Message, SessionHeader, SessionId, Sessions, TurnEndReason};
use testkit::{API_KEY, Model, Project};

pub(crate) fn launch(project: &Project, model: &Model) -> Launch {
    let mut launch = Launch::new("headless", project.home.clone(), project.work.clone());
    launch.env.insert("PATH".into(), std::env::var_os("PATH").unwrap());
    launch.env.insert("DEEPSEEK_BASE_URL".into(), model.url().into());
    launch.env.insert("DEEPSEEK_API_KEY".into(), API_KEY.into());
    launch.env.insert("TMPDIR".into(), project.outside.clone().into());
    launch
}

pub(crate) struct Live {
    pub(crate) booted: Booted,
    pub(crate) agent: Agent,
}

impl Live {
    pub(crate) async fn start(project: &Project, model: &Model) -> Self {
        Self::of(&dsh::product(), project, model).await.unwrap()
    }

    pub(crate) async fn of(
        product: &Product,
        project: &Project,
        model: &Model,
    ) -> Result<Self, Fault> {
        Self::launched(product, launch(project, model)).await
    }

    pub(crate) async fn launched(product: &Product, launch: Launch) -> Result<Self, Fault> {
        let header = SessionHeader::new(SessionId::random(), launch.cwd.clone());
        let booted = product.boot(launch, &[]).await?;
        let session = booted.service::<dyn Sessions>().await?.create(header).await?;
        let agent = booted.service::<Agents>().await?.launch(session).await?;
        Ok(Self { booted, agent })
    }

    /// The root context, through which a test registers what a plugin would.
    pub(crate) fn ctx(&self) -> &Ctx {
        self.booted.kernel.ctx()
    }

    pub(crate) async fn service<S: Service + ?Sized>(&self) -> Use<S> {
        self.booted.service().await.unwrap()
    }

    pub(crate) async fn turn(&self, text: &str) -> TurnEndReason {
        self.agent.followup(Message::user(text)).unwrap().ended().await.unwrap()
    }
}

/// What happened, in order.
#[derive(Clone, Default)]
pub(crate) struct Trace(Arc<std::sync::Mutex<Vec<String>>>);

impl Trace {
    pub(crate) fn note(&self, what: impl ToString) {
        self.0.lock().unwrap().push(what.to_string());
    }

    pub(crate) fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}
