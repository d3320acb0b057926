//! Values that change without recompiling.

use std::{any::Any, collections::HashMap, sync::Arc};

use crate::{Binding, Error, Graph, Port, Result, Row, Stage};

/// A stage's id, and the position of one of its parameters.
type Key = (u64, usize);

/// The stages' parameters as one frame sees them. It is the parameter type of a pipeline's graphs.
#[derive(Clone, Default)]
pub struct Parameters(Arc<HashMap<Key, Arc<dyn Any + Send + Sync>>>);

/// A `Param<T>` of a graph, and the same as a binding.
pub(crate) type Uniform = (Box<dyn Any>, Binding);

#[derive(Clone)]
pub(crate) struct Parameter {
    initial: Arc<dyn Any + Send + Sync>,
    port: Port,
    uniform: fn(&Self, &mut Graph<Parameters>, &str, Key) -> Uniform,
}

impl Parameter {
    pub fn new<T: Row + Send + Sync>(initial: T) -> Self {
        Self { initial: Arc::new(initial), port: Port::host::<T>(), uniform: Self::uniform_of::<T> }
    }

    pub fn uniform(&self, graph: &mut Graph<Parameters>, name: &str, key: Key) -> Uniform {
        (self.uniform)(self, graph, name, key)
    }

    fn uniform_of<T: Row + Send + Sync>(
        &self,
        graph: &mut Graph<Parameters>,
        name: &str,
        key: Key,
    ) -> Uniform {
        let parameter = self.clone();
        let param = graph.uniform(name, move |all: &Parameters| all.value::<T>(key, &parameter));
        (Box::new(param), param.into())
    }
}

impl Stage {
    /// The position of the parameter `name`, which must be a `T`.
    pub(crate) fn param_position<T: Row + Send + Sync>(&self, name: &str) -> Result<usize> {
        let (position, _, found) = self
            .params
            .get_full(name)
            .ok_or_else(|| Error::unknown("parameter", name, self.params.keys()))?;
        Port::host::<T>()
            .check_feeds("the caller", found.port, &format!("{}.{name}", self.name))
            .map(|()| position)
    }
}

impl Parameters {
    pub(crate) fn get<T: Row + Send + Sync>(&self, id: u64, stage: &Stage, name: &str) -> Result<T> {
        stage.param_position::<T>(name).map(|position| self.value((id, position), &stage.params[position]))
    }

    pub(crate) fn set<T: Row + Send + Sync>(
        &mut self,
        id: u64,
        stage: &Stage,
        name: &str,
        value: T,
    ) -> Result<()> {
        let position = stage.param_position::<T>(name)?;
        Arc::make_mut(&mut self.0).insert((id, position), Arc::new(value));
        Ok(())
    }

    pub(crate) fn retain(&mut self, has_stage: impl Fn(u64) -> bool) {
        Arc::make_mut(&mut self.0).retain(|(id, _), _| has_stage(*id));
    }

    fn value<T: Row>(&self, key: Key, parameter: &Parameter) -> T {
        self.0.get(&key).unwrap_or(&parameter.initial).downcast_ref().copied().unwrap_or_else(T::zeroed)
    }
}
