//! `graph-match` and `graph-shortest-paths`, by a walk that tests each condition as soon as its variables are known.

use super::graphs::{Graph, Shape};
use crate::binder::Bound;
use crate::expressions::{Site, check_count, qualified};
use crate::scalar::Program;
use crate::{Binder, Column, Row, Scalar, Scope, Table};
use indexmap::IndexMap;
use kql_syntax::ast::{GraphMatch, Kind, Named, Options, Schema};
use kql_values::{Error, Result, Type, Value};

/// That one operator may try.
const MAX_EDGES_WALKED: usize = 50_000_000;
const MAX_PATH_LENGTH: u64 = 1_000;

type Outputs = Vec<(String, Scalar)>;

/// What a column of the pattern holds.
#[derive(Clone, Copy)]
enum Part {
    Whole,
    Property(usize),
    /// Outward, or else inward.
    Degree(usize),
    InnerNodes,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Node,
    Edge,
    Path,
}

/// Variables are known by their places.
#[derive(Clone, Copy)]
enum Move {
    Start(usize),
    Hop { from: usize, edge: usize, to: usize, directions: [bool; 2], length: (usize, usize) },
}

struct Pattern {
    shape: Shape,
    roles: Vec<Role>,
    columns: Vec<(usize, Part)>,
    moves: Vec<Move>,
    conditions: Vec<Program>,
    outputs: Vec<Program>,
    cycles: String,
}

/// A node, or some edges and the nodes between them.
#[derive(Clone, Default)]
struct Binding {
    nodes: Vec<usize>,
    edges: Vec<usize>,
}

struct Walk<'a> {
    pattern: &'a Pattern,
    graph: &'a Graph<'a>,
    bindings: Vec<Option<Binding>>,
    walked: usize,
    /// Each with its ends and its length.
    found: Vec<((usize, usize), usize, Row)>,
}

impl Binder<'_> {
    pub(super) fn graph_match(
        &mut self,
        graph: Table,
        written: &GraphMatch,
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        let (shape, mut variables, mut moves) = (graph.shape()?, IndexMap::<String, Role>::new(), Vec::new());
        let mut place = |name: &str, role| {
            variables.insert_full(if name.is_empty() { format!("\0{}", variables.len()) } else { name.into() }, role).0
        };
        for (first, hops) in &written.paths {
            let mut from = place(first, Role::Node);
            moves.push(Move::Start(from));
            for hop in hops {
                let length = hop
                    .length
                    .as_ref()
                    .map(|it| Ok::<_, Error>((self.count(&it.0, scope)?, self.count(&it.1, scope)?)))
                    .transpose()?;
                let (edge, to) = (
                    place(&hop.edge, if length.is_some() { Role::Path } else { Role::Edge }),
                    place(&hop.node, Role::Node),
                );
                let (least, most) = length.unwrap_or((1, 1));
                if most > MAX_PATH_LENGTH {
                    return Err(Error::limit(format_args!("A path may have at most {MAX_PATH_LENGTH} edges")));
                }
                moves.push(Move::Hop {
                    from,
                    edge,
                    to,
                    directions: [hop.goes_forward, hop.goes_backward],
                    length: (least as usize, most as usize),
                });
                from = to;
            }
        }
        let (mut visible, columns) = self.variables(&variables, &shape);
        self.shapes.push([shape.edges.clone(), shape.nodes.clone()]);
        let bound = self.tests_and_outputs(&mut visible, written, scope);
        self.shapes.pop();
        let ((conditions, outputs), cycles) = (bound?, options.text("cycles").unwrap_or("unique_edges").into());
        let schema = outputs.iter().map(|it| (it.0.clone(), it.1.data_type)).collect();
        let outputs = outputs.iter().map(|it| it.1.program_over(&visible)).collect::<Result<_>>()?;
        let pattern =
            Pattern { shape, roles: variables.into_values().collect(), columns, moves, conditions, outputs, cycles };
        let (values, is_shortest, gives_all) =
            (graph.scalars(), written.is_shortest, options.text("output") == Some("all"));
        Ok(self.reshape(graph, &values, &schema, move |rows, sink| {
            let (graph, bindings) = (&pattern.shape.read(&rows), vec![None; pattern.roles.len()]);
            let mut walk = Walk { pattern: &pattern, graph, bindings, walked: 0, found: Vec::new() };
            walk.make(0)?;
            let mut shortest = IndexMap::new();
            for (ends, length, _) in &walk.found {
                shortest.entry(*ends).and_modify(|it: &mut usize| *it = (*it).min(*length)).or_insert(*length);
            }
            for (ends, length, row) in walk.found {
                if !is_shortest
                    || shortest.get(&ends) == Some(&length) && (gives_all || shortest.swap_remove(&ends).is_some())
                {
                    sink.push(row)?;
                }
            }
            Ok(())
        }))
    }

    fn variables(&mut self, variables: &IndexMap<String, Role>, shape: &Shape) -> (Table, Vec<(usize, Part)>) {
        let (mut schema, mut parts) = (Schema::new(), Vec::new());
        for (place, (name, role)) in variables.iter().enumerate() {
            let mut add = |name, data_type, part| {
                schema.push((name, data_type));
                parts.push((place, part));
            };
            add(name.clone(), Type::Dynamic, Part::Whole);
            for (index, (key, own)) in if *role == Role::Node { &shape.nodes } else { &shape.edges }.iter().enumerate()
            {
                add(
                    qualified(name, key),
                    if *role == Role::Path { Type::Dynamic } else { *own },
                    Part::Property(index),
                );
            }
            match role {
                Role::Node => ["node_degree_out", "node_degree_in"]
                    .iter()
                    .enumerate()
                    .for_each(|it| add(qualified(it.1, name), Type::Long, Part::Degree(it.0))),
                _ => add(qualified("inner_nodes", name), Type::Dynamic, Part::InnerNodes),
            }
        }
        (Table { columns: self.declare(&schema), ..Table::unit() }, parts)
    }

    fn tests_and_outputs(
        &mut self,
        visible: &mut Table,
        written: &GraphMatch,
        scope: &Scope,
    ) -> Result<(Vec<Program>, Outputs)> {
        let tests = written
            .condition
            .iter()
            .flat_map(|it| if let Kind::And(all) = &it.kind { &all[..] } else { std::slice::from_ref(it) });
        let tests = tests
            .map(|it| self.typed(it, Type::Bool, &mut Site::over(visible, scope))?.program_over(visible))
            .collect::<Result<_>>()?;
        let (mut outputs, mut taken) = (Vec::new(), Vec::new());
        for Named { names, value } in &written.project {
            let name = crate::naming::unique(
                names.first().cloned().or_else(|| crate::naming::default_name(value)).as_deref(),
                &taken,
            );
            taken.push(Column { name: name.clone(), data_type: Type::Dynamic, id: 0 });
            outputs.push((name, self.scalar(value, &mut Site::over(visible, scope))?));
        }
        Ok((tests, outputs))
    }

    /// Those of a pattern's variables.
    pub(crate) fn graph_function(&mut self, name: &str, arguments: &[Named], site: &mut Site) -> Result<Option<Bound>> {
        let Some([edges, nodes]) = self.shapes.last().cloned() else { return Ok(None) };
        if !["all", "any", "map"].contains(&name) {
            return Ok(arguments
                .first()
                .and_then(|it| site.column(&qualified(name, it.value.name()?)))
                .map(Bound::from));
        }
        check_count(name, arguments.len(), 2..=2)?;
        let (list, schema) = (
            self.typed(&arguments[0].value, Type::Dynamic, site)?,
            if arguments[0].value.name().is_some() { edges } else { nodes },
        );
        let mut element = Table { columns: self.declare(&schema), ..Table::unit() };
        let each =
            self.scalar(&arguments[1].value, &mut Site::over(&mut element, &site.scope))?.program_over(&element)?;
        let (result, name) = (if name == "map" { Type::Dynamic } else { Type::Bool }, name.to_owned());
        Ok(Some(Bound::Scalar(Scalar::apply(result, vec![list], move |it| {
            let of = |bag: &Value| {
                each.evaluate(|index| bag.as_bag().and_then(|it| it.get_index(index)).map(|it| it.1).into())
            };
            let all = it[0].elements().iter().map(of).collect::<Result<Vec<_>>>()?;
            Ok(match name.as_str() {
                "all" => all.iter().all(|it| *it == true.into()).into(),
                "any" => all.contains(&true.into()).into(),
                _ => all.into(),
            })
        }))))
    }
}

impl Walk<'_> {
    fn make(&mut self, step: usize) -> Result<()> {
        let Pattern { moves, outputs, .. } = self.pattern;
        match moves.get(step) {
            Some(Move::Start(node)) if self.bindings[*node].is_some() => self.make(step + 1),
            Some(Move::Start(node)) => (0..self.graph.nodes.len()).try_for_each(|it| self.arrive(step, *node, it)),
            Some(Move::Hop { from, .. }) => self.extend(step, self.node(*from).unwrap_or(0), &mut Binding::default()),
            None => {
                let row = outputs.iter().map(|it| it.evaluate(|column| self.value(column))).collect::<Result<_>>()?;
                let last = if let Some(Move::Hop { to, .. }) = moves.last() { *to } else { 0 };
                let length = self.bindings.iter().flatten().map(|it| it.edges.len()).sum();
                self.found.push(((self.node(0).unwrap_or(0), self.node(last).unwrap_or(0)), length, row));
                Ok(())
            }
        }
    }

    fn node(&self, variable: usize) -> Option<usize> {
        Some(self.bindings[variable].as_ref()?.nodes[0])
    }

    /// `path` has the edges of this hop so far, and the node after each.
    fn extend(&mut self, step: usize, at: usize, path: &mut Binding) -> Result<()> {
        let (Move::Hop { edge, to, directions, length, .. }, graph) = (self.pattern.moves[step], self.graph) else {
            return Ok(());
        };
        if path.edges.len() >= length.0 {
            let inner = path.nodes[..path.nodes.len().saturating_sub(1)].to_vec();
            self.bindings[edge] = Some(Binding { nodes: inner, edges: path.edges.clone() });
            self.arrive(step, to, at)?;
            self.bindings[edge] = None;
        }
        for side in (0..2).filter(|it| directions[*it]).take(if path.edges.len() < length.1 { 2 } else { 0 }) {
            for next in &graph.adjacent[at][side] {
                let far = [graph.edges[*next].1, graph.edges[*next].0][side];
                let is_used = |test: &dyn Fn(&Binding) -> bool| self.bindings.iter().flatten().any(test) || test(path);
                let is_barred = match self.pattern.cycles.as_str() {
                    "all" => false,
                    "none" => is_used(&|it| it.nodes.contains(&far)),
                    _ => is_used(&|it| it.edges.contains(next)),
                };
                self.walked += 1;
                if self.walked > MAX_EDGES_WALKED {
                    return Err(Error::limit(format_args!(
                        "The pattern leads along more than {MAX_EDGES_WALKED} edges"
                    )));
                }
                if !is_barred {
                    path.edges.push(*next);
                    path.nodes.push(far);
                    self.extend(step, far, path)?;
                    path.edges.pop();
                    path.nodes.pop();
                }
            }
        }
        Ok(())
    }

    fn arrive(&mut self, step: usize, variable: usize, node: usize) -> Result<()> {
        let before = self.node(variable);
        if before.is_some_and(|it| it != node) {
            return Ok(());
        }
        self.bindings[variable] = Some(Binding { nodes: vec![node], edges: Vec::new() });
        let is_known =
            |test: &&Program| test.columns.iter().all(|it| self.bindings[self.pattern.columns[*it].0].is_some());
        let mut holds = true;
        for test in self.pattern.conditions.iter().filter(is_known) {
            holds = holds && test.evaluate(|column| self.value(column))? == true.into();
        }
        if holds {
            self.make(step + 1)?;
        }
        self.bindings[variable].take_if(|_| before.is_none());
        Ok(())
    }

    fn value(&self, column: usize) -> Value {
        let (Pattern { shape, roles, columns, .. }, graph) = (self.pattern, self.graph);
        let (variable, part) = columns[column];
        let Some(binding) = &self.bindings[variable] else { return Value::Null };
        let of = |schema: &Schema, properties: &[Value]| match part {
            Part::Property(index) => properties[index].clone(),
            _ => Value::bag(schema.iter().map(|it| &it.0).zip(properties)),
        };
        let (node, edge) =
            (|it: &usize| of(&shape.nodes, &graph.nodes[*it]), |it: &usize| of(&shape.edges, graph.edges[*it].2));
        match (roles[variable], part) {
            (_, Part::Degree(side)) => graph.adjacent[binding.nodes[0]][side].len().into(),
            (_, Part::InnerNodes) => Value::array(binding.nodes.iter().map(node)),
            (Role::Node, _) => node(&binding.nodes[0]),
            (Role::Edge, _) => edge(&binding.edges[0]),
            (Role::Path, _) => Value::array(binding.edges.iter().map(edge)),
        }
    }
}
