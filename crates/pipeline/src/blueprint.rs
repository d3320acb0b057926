//! A pipeline's stages and connections, as they are declared.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use indexmap::IndexMap;

use crate::{Error, Label, Port, Result, Stage, stage::check_name};

/// One end of a connection: `"stage.port"`, a stage that has one port on that side, or a pipeline input.
///
/// Text converts to one, and [`Blueprint::add`] returns one as the stage's handle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    name: Label,
    port: Option<Label>,
}

impl Endpoint {
    /// A port of this stage.
    pub fn port(&self, port: &str) -> Self {
        Self { name: self.name.clone(), port: Some(port.into()) }
    }
}

impl From<&str> for Endpoint {
    fn from(text: &str) -> Self {
        let (name, port) =
            text.split_once('.').map_or((text, None), |(name, port)| (name, Some(port.into())));
        Self { name: name.into(), port }
    }
}

impl From<&Endpoint> for Endpoint {
    fn from(endpoint: &Endpoint) -> Self {
        endpoint.clone()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.iter().try_for_each(|port| write!(f, ".{port}"))
    }
}

/// Named inputs, stages and outputs, and how they are connected. Any acyclic shape is legal.
///
/// Each call checks what it can. Unconnected inputs and cycles are found when a pipeline takes it.
#[derive(Clone, Default)]
pub struct Blueprint {
    pub(crate) inputs: IndexMap<Label, (u64, Port)>,
    pub(crate) stages: IndexMap<Label, Entry>,
    pub(crate) outputs: IndexMap<Label, Sink>,
    removals: u64,
}

#[derive(Clone)]
pub(crate) struct Entry {
    /// State, parameters and compiled graphs go with this.
    pub id: u64,
    /// Its scope in graphs. It differs from any earlier stage's of the same name, whose state it must not adopt.
    pub label: Label,
    pub stage: Arc<Stage>,
    /// What feeds each connected input port.
    pub sources: IndexMap<Label, Endpoint>,
}

#[derive(Clone)]
pub(crate) struct Sink {
    pub id: u64,
    pub source: Endpoint,
    pub is_on_gpu: bool,
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl Blueprint {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares an input that frames give, or changes its type. Inputs and stages share one set of names.
    pub fn input(&mut self, name: &str, port: impl Into<Port>) -> Result<Endpoint> {
        check_name(name)?;
        if self.stages.contains_key(name) {
            return Err(Error::invalid(name, "is the name of a stage"));
        }
        self.inputs.insert(name.into(), (new_id(), port.into()));
        Ok(name.into())
    }

    /// Adds a stage, with nothing connected.
    pub fn add(&mut self, stage: Stage) -> Result<Endpoint> {
        if self.stages.contains_key(&stage.name) || self.inputs.contains_key(&stage.name) {
            return Err(Error::invalid(&stage.name, "is taken; choose another name, or use `replace`"));
        }
        self.insert(stage, IndexMap::new())
    }

    /// Adds stages that each have one input, each fed by the one before and the first by `from`. Returns the last.
    pub fn chain(
        &mut self,
        from: impl Into<Endpoint>,
        stages: impl IntoIterator<Item = Stage>,
    ) -> Result<Endpoint> {
        let before = self.stages.len();
        let chained = stages.into_iter().try_fold(from.into(), |from, stage| {
            let added = self.add(stage)?;
            self.connect(from, &added).map(|()| added)
        });
        chained.inspect_err(|_| self.stages.truncate(before))
    }

    /// Feeds the input port `to` from `from`, in place of whatever fed it.
    pub fn connect(&mut self, from: impl Into<Endpoint>, to: impl Into<Endpoint>) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        let ends = || {
            let stage = &self.entry(&to.name)?.stage;
            Ok((self.source(&from)?, pick("input port", &to, &stage.inputs)?))
        };
        let ((source, given), (port, wanted)) = ends().map_err(|reason| broken(&from, &to, reason))?;
        given.check_feeds(&source.to_string(), wanted, &to.port(&port).to_string())?;
        self.stages[&to.name].sources.insert(port, source);
        Ok(())
    }

    /// Declares an output that the host reads, or moves it to another source.
    pub fn output(&mut self, name: &str, from: impl Into<Endpoint>) -> Result<()> {
        self.sink(name, from.into(), false)
    }

    /// Declares an output that stays on the GPU: in a frame's [destination](crate::Frame::writing), or
    /// else in a [buffer of the pipeline's](crate::Output::buffer).
    pub fn gpu_output(&mut self, name: &str, from: impl Into<Endpoint>) -> Result<()> {
        self.sink(name, from.into(), true)
    }

    /// Swaps in `stage` for the one of its name. It keeps the connections of the ports that it also has,
    /// and starts with fresh state and parameters.
    pub fn replace(&mut self, stage: Stage) -> Result<Endpoint> {
        let mut sources = self.entry(&stage.name)?.sources.clone();
        sources.retain(|port, _| stage.inputs.contains_key(port));
        self.removals += 1;
        self.insert(stage, sources)
    }

    /// Removes a stage or an input. Whatever it fed must be connected to something else, or removed too.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        if self.inputs.shift_remove(name).is_none() {
            self.entry(name)?;
            self.stages.shift_remove(name);
            self.removals += 1;
        }
        Ok(())
    }

    /// Removes an output.
    pub fn remove_output(&mut self, name: &str) -> Result<()> {
        self.outputs
            .shift_remove(name)
            .map(drop)
            .ok_or_else(|| Error::unknown("output", name, self.outputs.keys()))
    }

    /// The names of the stages, in the order added.
    pub fn stages(&self) -> impl Iterator<Item = &str> {
        self.stages.keys().map(|name| &**name)
    }

    pub(crate) fn entry(&self, name: &str) -> Result<&Entry> {
        self.stages.get(name).ok_or_else(|| Error::unknown("stage", name, self.stages.keys()))
    }

    /// The full name and the type of what `from` stands for.
    pub(crate) fn source(&self, from: &Endpoint) -> Result<(Endpoint, Port)> {
        match (self.inputs.get(&from.name), self.stages.get(&from.name)) {
            (Some((_, port)), _) if from.port.is_none() => Ok((from.clone(), *port)),
            (_, Some(entry)) => {
                pick("output port", from, &entry.stage.outputs).map(|(port, ty)| (from.port(&port), ty))
            }
            _ => Err(Error::unknown(
                "stage or input",
                &from.to_string(),
                self.inputs.keys().chain(self.stages.keys()),
            )),
        }
    }

    /// The position of the stage that `source` is a port of.
    pub(crate) fn producer(&self, source: &Endpoint) -> Option<usize> {
        self.stages.get_index_of(&source.name)
    }

    fn insert(&mut self, stage: Stage, sources: IndexMap<Label, Endpoint>) -> Result<Endpoint> {
        stage.check()?;
        let name = stage.name.clone();
        let label =
            if self.removals == 0 { name.clone() } else { format!("{name}~{}", self.removals).into() };
        self.stages.insert(name.clone(), Entry { id: new_id(), label, stage: Arc::new(stage), sources });
        Ok(Endpoint { name, port: None })
    }

    fn sink(&mut self, name: &str, from: Endpoint, is_on_gpu: bool) -> Result<()> {
        check_name(name)?;
        let (source, _) = self.source(&from).map_err(|reason| broken(&from, name, reason))?;
        self.outputs.insert(name.into(), Sink { id: new_id(), source, is_on_gpu });
        Ok(())
    }
}

/// The port of `ports` that `end` names, or the only one.
fn pick(kind: &'static str, end: &Endpoint, ports: &IndexMap<Label, Port>) -> Result<(Label, Port)> {
    let found = match &end.port {
        Some(port) => ports.get_key_value(port),
        None if ports.len() == 1 => ports.first(),
        None if ports.is_empty() => {
            return Err(Error::invalid(
                &end.name,
                format!("has no {kind}; declare its ports with `input` and `output`"),
            ));
        }
        None => {
            let names: Vec<_> = ports.keys().collect();
            return Err(Error::invalid(
                &end.name,
                format!("has the {kind}s {names:?}; name one as `stage.port`"),
            ));
        }
    };
    found
        .map(|(name, port)| (name.clone(), *port))
        .ok_or_else(|| Error::unknown(kind, &end.to_string(), ports.keys()))
}

pub(crate) fn broken(from: &Endpoint, to: impl fmt::Display, reason: Error) -> Error {
    Error::Connection { from: from.to_string().into(), to: to.to_string().into(), reason: Box::new(reason) }
}
