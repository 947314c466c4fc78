//! The calls to Temporal's server. The variables are those of its own command line.

use std::time::Duration;

use eval_report::Ending;
use kernel::Fault;
use launch::Launch;
use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError,
};
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions,
    UntypedWorkflow, Url, WorkflowExecutionStatus, WorkflowHandle, WorkflowIdReusePolicy,
    WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::PendingActivityState;

use crate::Fleet;
use crate::bucket::Key;
use crate::workflow::{TaskWorkflow, Ticket};

pub(crate) const CALLS_AT_ONCE: usize = 16;
pub(crate) const CLIENT_KEY: &str = "TEMPORAL_TLS_CLIENT_KEY_PATH";
const PAUSE: Duration = Duration::from_secs(2);

pub(crate) struct Temporal {
    pub(crate) client: Client,
    pub(crate) queue: String,
}

/// What Temporal knows of a task.
pub(crate) enum Standing {
    Unknown,
    Queued,
    Running { worker: String, attempt: i32 },
    Completed,
    Ended(Ending),
}

impl Fleet {
    pub(crate) async fn temporal(&self) -> Result<Temporal, Fault> {
        let setting = |name, default| self.launch.var(name).unwrap_or(default).trim();
        let api_key = match self.credentials.get() {
            Some(credentials) => credentials.get("TEMPORAL_API_KEY").await?.map(|it| it.value),
            None => None,
        };
        let tls = tls(&self.launch, api_key.is_some())?;
        let address = setting("TEMPORAL_ADDRESS", "127.0.0.1:7233");
        let url =
            Url::parse(&format!("{}://{address}", if tls.is_some() { "https" } else { "http" }));
        let url = url.ok().filter(|_| !address.contains('/'));
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let options = ConnectionOptions::new(url.ok_or("give TEMPORAL_ADDRESS as HOST:PORT")?)
            .identity(format!("{}@{host}", std::process::id()))
            .connect_timeout(Duration::from_secs(10))
            .maybe_api_key(api_key)
            .maybe_tls_options(tls);
        let connection = Connection::connect(options.build()).await.map_err(|error| {
            let fix = "start it with `temporal server start-dev`, or set TEMPORAL_ADDRESS";
            format!("cannot reach Temporal at {address}: {}; {fix}", root_cause(&error))
        })?;
        let namespace = ClientOptions::new(setting("TEMPORAL_NAMESPACE", "default")).build();
        let queue = setting("DSH_FLEET_QUEUE", "dsh").into();
        Ok(Temporal { client: Client::new(connection, namespace)?, queue })
    }
}

/// Any sign of a secret turns it on, unless it is turned off in so many words.
fn tls(launch: &Launch, has_api_key: bool) -> Result<Option<TlsOptions>, Fault> {
    let file = |name: &str| {
        let read = launch.var(name).map(|path| std::fs::read(launch.path(path.as_ref())));
        read.transpose().map_err(|error| format!("cannot read the file of {name}: {error}"))
    };
    let client = match (file("TEMPORAL_TLS_CLIENT_CERT_PATH")?, file(CLIENT_KEY)?) {
        (None, None) => None,
        (Some(certificate), Some(key)) => Some(
            ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build(),
        ),
        _ => return Err(format!("set both TEMPORAL_TLS_CLIENT_CERT_PATH and {CLIENT_KEY}").into()),
    };
    let roots = file("TEMPORAL_TLS_SERVER_CA_CERT_PATH")?;
    let name = launch.var("TEMPORAL_TLS_SERVER_NAME").map(String::from);
    let is_on = match launch.var("TEMPORAL_TLS") {
        None => has_api_key || client.is_some() || roots.is_some() || name.is_some(),
        Some(word) => word.trim().parse().map_err(|_| "TEMPORAL_TLS is `true` or `false`")?,
    };
    let options = TlsOptions::builder().maybe_server_root_ca_cert(roots).maybe_domain(name);
    Ok(is_on.then(|| options.maybe_client_tls_options(client).build()))
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

fn workflow_id(key: &Key) -> String {
    format!("dsh/{}/{}", key.batch, key.task)
}

impl Temporal {
    fn handle(&self, key: &Key) -> WorkflowHandle<Client, UntypedWorkflow> {
        self.client.get_workflow_handle(workflow_id(key))
    }

    /// `false` if it is running or has completed. One that was broken or cancelled starts again.
    pub(crate) async fn start(&self, ticket: Ticket) -> Result<bool, Fault> {
        let options = WorkflowStartOptions::new(&self.queue, workflow_id(&ticket.key))
            .id_reuse_policy(WorkflowIdReusePolicy::AllowDuplicateFailedOnly);
        match self.client.start_workflow(TaskWorkflow::run, ticket, options.build()).await {
            Ok(_) => Ok(true),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Whether it was still open.
    pub(crate) async fn cancel(&self, key: Key) -> Result<bool, Fault> {
        if !matches!(self.standing(&key).await?, Standing::Queued | Standing::Running { .. }) {
            return Ok(false);
        }
        match self.handle(&key).cancel(Default::default()).await {
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            asked => Ok(asked.map(|()| true)?),
        }
    }

    pub(crate) async fn standing(&self, key: &Key) -> Result<Standing, Fault> {
        let described = match self.handle(key).describe(Default::default()).await {
            Err(WorkflowInteractionError::NotFound(_)) => return Ok(Standing::Unknown),
            described => described?,
        };
        if !matches!(
            described.status(),
            WorkflowExecutionStatus::Running | WorkflowExecutionStatus::Paused
        ) {
            return Ok(self.end(key).await);
        }
        let mut pending = described.into_raw().pending_activities.into_iter();
        Ok(match pending.find(|it| it.state() != PendingActivityState::Scheduled) {
            Some(it) => Standing::Running { worker: it.last_worker_identity, attempt: it.attempt },
            None => Standing::Queued,
        })
    }

    /// Waits for it, through any outage of the server.
    pub(crate) async fn end(&self, key: &Key) -> Standing {
        loop {
            return match self.handle(key).get_result(Default::default()).await {
                Ok(_) => Standing::Completed,
                Err(WorkflowGetResultError::NotFound(_)) => Standing::Unknown,
                Err(WorkflowGetResultError::Cancelled { .. }) => Standing::Ended(Ending::Cancelled),
                Err(WorkflowGetResultError::Rpc(status)) => {
                    console::warn(format!("still waiting for Temporal: {}", status.message()));
                    tokio::time::sleep(PAUSE).await;
                    continue;
                }
                Err(error) => Standing::Ended(Ending::broken(root_cause(&error))),
            };
        }
    }
}
