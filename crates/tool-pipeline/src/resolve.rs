//! From what the model has written to a valid call of a tool.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use kernel::Registered;
use seam_agent::Agent;
use seam_session::{Failure, ToolCall};
use seam_tools::{Call, CommandWritten, Output};

use crate::pipeline::denied;
use crate::{Entry, Pipeline};

const MAX_NAMES_BYTES: usize = 300;
const MAX_AMENDMENT_BYTES: usize = 4096;

/// A valid call and its tool.
#[derive(Clone)]
pub(crate) struct Resolved {
    pub(crate) call: Arc<Call>,
    pub(crate) entry: Arc<Registered<Entry>>,
    pub(crate) is_repaired: bool,
    /// What the model is told of the arguments that have no place in the tool's schema.
    unread: Option<String>,
    is_amended: bool,
}

impl Resolved {
    pub(crate) fn annotate(&self, output: &mut Output) {
        self.unread.iter().for_each(|note| output.note(note));
        if self.is_amended {
            let arguments = text::excerpt(&self.call.arguments.to_string(), MAX_AMENDMENT_BYTES);
            output.note(&format!("[a hook has changed the arguments to {arguments}]"));
        }
    }
}

impl Pipeline {
    pub(crate) fn resolve(
        &self,
        agent: &Agent,
        written: &ToolCall,
        depth: usize,
    ) -> Result<Resolved, Failure> {
        let plain = self.resolve_as_written(agent, written, depth)?;
        let meant = plain
            .call
            .declared
            .command
            .as_ref()
            .and_then(|_| agent.ctx().bail(&CommandWritten(plain.call.clone())).ok()?);
        let Some((name, arguments)) =
            meant.filter(|(name, _)| self.find(agent.ctx(), name).is_ok())
        else {
            return Ok(plain);
        };
        let meant = ToolCall { id: written.id.clone(), name, arguments: arguments.to_string() };
        Ok(Resolved {
            is_repaired: true,
            unread: plain.unread,
            ..self.resolve_as_written(agent, &meant, depth)?
        })
    }

    /// The call that a listener wants in place of `call`, if any does.
    pub(crate) fn amended(&self, call: &Call) -> Result<Option<Resolved>, Failure> {
        if let Some(wanted) = call.parts.iter().find_map(|part| part.amendment.get()) {
            let wanted = text::excerpt(&wanted.to_string(), MAX_AMENDMENT_BYTES);
            return Err(denied(format!(
                "a hook wants one part of this call to be {wanted}; make that change by itself"
            )));
        }
        let Some(arguments) = call.amendment.get() else { return Ok(None) };
        let written = ToolCall {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: arguments.to_string(),
        };
        let unusable = |cause| {
            denied(format!("a hook has changed the arguments, and they do not fit: {cause}"))
        };
        Ok(Some(Resolved {
            is_amended: true,
            unread: None,
            ..self.resolve(&call.agent, &written, call.depth).map_err(unusable)?
        }))
    }

    fn resolve_as_written(
        &self,
        agent: &Agent,
        written: &ToolCall,
        depth: usize,
    ) -> Result<Resolved, Failure> {
        let entry = self.find(agent.ctx(), &written.name)?;
        let (schema, validator) = entry.schema()?;
        let checked = crate::arguments::check(&written.arguments, schema, validator)?;
        let describe = || {
            (
                entry.tool.declaration(&checked.arguments, agent),
                entry.tool.parts_of(&checked.arguments, agent),
            )
        };
        let (declared, parts) = catch_unwind(AssertUnwindSafe(describe))
            .map_err(|_| denied("the tool has failed to say what this call does"))?;
        // An agent that is not offered the simpler tool may not do its work in another way.
        let resolve_part = |seam_tools::Part { name, arguments }| {
            let part = ToolCall {
                id: written.id.clone(),
                name: name.into(),
                arguments: arguments.to_string(),
            };
            self.resolve_as_written(agent, &part, depth).map(|it| it.call)
        };
        let call = Call {
            declared,
            parts: parts.into_iter().map(resolve_part).collect::<Result<_, _>>()?,
            agent: agent.clone(),
            id: written.id.clone(),
            name: entry.spec.name.clone(),
            arguments: checked.arguments,
            written: written.arguments.clone(),
            depth,
            amendment: Default::default(),
        };
        let has_parameters =
            entry.spec.parameters["properties"].as_object().is_some_and(|it| !it.is_empty());
        let unread = (has_parameters && !checked.unread.is_empty()).then(|| {
            let known = entry.spec.parameters["properties"].as_object().into_iter().flatten();
            let list = |names: Vec<&str>| text::excerpt(&names.join(", "), MAX_NAMES_BYTES);
            let (unread, known) =
                (checked.unread.iter().map(|it| &**it), known.map(|(name, _)| &**name));
            format!(
                "[{} has no parameter {}. It has: {}]",
                call.name,
                list(unread.collect()),
                list(known.collect())
            )
        });
        Ok(Resolved {
            call: Arc::new(call),
            entry,
            is_repaired: checked.is_repaired,
            unread,
            is_amended: false,
        })
    }
}
