//! Making graphs, and reading them back as tables.
//!
//! A graph is a table with a row for each edge and each node: whether it is a node, its source (a node's id) and its
//! target as text, the edges' columns and the nodes' columns.

use crate::{Binder, Column, Row, Scalar, Scope, Table};
use indexmap::IndexMap;
use kql_syntax::ast::{self, GraphPart, Options, Schema};
use kql_values::{Error, Result, Type, Value};

/// Before the properties.
const FIXED: usize = 3;

#[derive(Clone)]
pub(super) struct Shape {
    pub edges: Schema,
    pub nodes: Schema,
}

pub(super) struct Graph<'a> {
    /// Each one's properties, by its id.
    pub nodes: IndexMap<&'a Value, Row>,
    /// Each one's source and target, and its properties.
    pub edges: Vec<(usize, usize, &'a [Value])>,
    /// By node, the edges that leave it and those that reach it.
    pub adjacent: Vec<[Vec<usize>; 2]>,
}

impl Table {
    pub(crate) fn without_graph(self) -> Result<Self> {
        if self.graph.is_some() {
            Err(Error::semantic("A graph must be followed by a graph operator"))
        } else {
            Ok(self)
        }
    }

    pub(super) fn shape(&self) -> Result<Shape> {
        let count = self.graph.ok_or_else(|| Error::semantic("This operator needs a graph. Use make-graph first"))?;
        let mut edges = self.schema().split_off(FIXED);
        Ok(Shape { nodes: edges.split_off(count), edges })
    }
}

impl Shape {
    /// A node that only an edge names has no properties.
    pub fn read<'a>(&self, rows: &[&'a [Value]]) -> Graph<'a> {
        let (node_rows, edge_rows): (Vec<&[Value]>, Vec<_>) = rows.iter().partition(|it| it[0] == true.into());
        let (mut nodes, mut edges) = (IndexMap::new(), Vec::new());
        for row in node_rows {
            let properties = &row[FIXED + self.edges.len()..];
            let known: &mut Row = nodes.entry(&row[1]).or_insert_with(|| properties.to_vec());
            known.iter_mut().zip(properties).filter(|it| it.0.is_empty()).for_each(|it| *it.0 = it.1.clone());
        }
        for row in edge_rows {
            let [source, target] = [&row[1], &row[2]].map(|id| {
                let entry = nodes.entry(id);
                let index = entry.index();
                entry.or_insert_with(|| self.nodes.iter().map(|it| Value::null_of(it.1)).collect());
                index
            });
            edges.push((source, target, &row[FIXED..][..self.edges.len()]));
        }
        let mut adjacent = vec![[Vec::new(), Vec::new()]; nodes.len()];
        for (index, edge) in edges.iter().enumerate() {
            adjacent[edge.0][0].push(index);
            adjacent[edge.1][1].push(index);
        }
        Graph { nodes, edges, adjacent }
    }
}

impl Binder<'_> {
    pub(super) fn make_graph(
        &mut self,
        edges: Table,
        graph: &ast::Graph,
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        let Some((key, query)) = &graph.partition else { return self.graph_of(edges, graph, options, scope) };
        self.partition(edges, key, |binder, edges| {
            let graph = binder.graph_of(edges, graph, options, scope)?;
            binder.subquery(graph, query, scope)
        })
    }

    fn graph_of(&mut self, mut edges: Table, graph: &ast::Graph, options: &Options, scope: &Scope) -> Result<Table> {
        let mut node_tables = Vec::new();
        for (table, id) in &graph.nodes {
            let mut table = self.table(table, scope)?;
            if let Some(value) = self.partition_values.last().filter(|_| graph.partition.is_some()) {
                let belongs = table.column(&value.name)?.scalar().same_as(value.scalar());
                self.filter(&mut table, &belongs);
            }
            node_tables.push((table, id.as_str()));
        }
        if let Some(name) = options.text("with_node_id") {
            for end in [&graph.source, &graph.target] {
                let ends = self.copy(&edges);
                node_tables.push((
                    Table { columns: vec![Column { name: name.into(), ..ends.column(end)?.clone() }], ..ends },
                    name,
                ));
            }
        }
        let count = edges.columns.len();
        self.mark(&mut edges, false, [&graph.source, &graph.target])?;
        let mut legs = vec![edges];
        for (mut table, id) in node_tables {
            self.mark(&mut table, true, [id, id])?;
            legs.push(table);
        }
        let mut all = self.union(legs, false)?;
        all.columns.iter_mut().for_each(|it| _ = it.name.remove(0));
        Ok(Table { graph: Some(count), ..all })
    }

    /// A first letter keeps the names of edges' and nodes' columns apart in their union.
    fn mark(&mut self, table: &mut Table, is_node: bool, ends: [&str; 2]) -> Result<()> {
        let [source, target] = ends.map(|it| table.column(it).map(|it| it.scalar().convert(Type::String)));
        let fixed =
            [("0", Scalar::of(is_node)), ("1", source?), ("2", target?)].map(|it| self.define(table, it.0, &it.1));
        table.columns.iter_mut().for_each(|it| it.name.insert(0, if is_node { 'n' } else { 'e' }));
        table.columns.splice(..0, fixed);
        Ok(())
    }

    pub(super) fn graph_to_table(&mut self, graph: &Table, parts: &[GraphPart]) -> Result<Table> {
        for GraphPart { is_nodes, name, options } in parts {
            let (shape, is_nodes, copy) = (graph.shape()?, *is_nodes, self.copy(graph));
            let ids = if is_nodes { &["with_node_id"][..] } else { &["with_source_id", "with_target_id"] };
            let mut schema =
                Vec::from_iter(ids.iter().map(|it| (options.text(it).unwrap_or_default().to_owned(), Type::Long)));
            schema.extend(if is_nodes { shape.nodes.clone() } else { shape.edges.clone() });
            let values = copy.scalars();
            let mut table = self.reshape(copy, &values, &schema, move |rows, sink| {
                let Graph { nodes, edges, .. } = shape.read(&rows);
                if is_nodes {
                    return nodes
                        .into_values()
                        .enumerate()
                        .try_for_each(|(id, row)| sink.push([id.into()].into_iter().chain(row)));
                }
                edges
                    .into_iter()
                    .try_for_each(|(source, target, row)| sink.push([&[source.into(), target.into()], row].concat()))
            });
            table.columns.retain(|it| !it.name.is_empty());
            self.results.push(Table { name: name.clone(), ..table });
        }
        self.last_result()
    }

    pub(super) fn mark_components(&mut self, graph: Table, options: &Options) -> Result<Table> {
        let (shape, values, mut schema, count) = (graph.shape()?, graph.scalars(), graph.schema(), graph.graph);
        schema.push((options.text("with_component_id").unwrap_or("ComponentId").into(), Type::Long));
        let is_strong = options.text("kind") == Some("strong");
        let marked = self.reshape(graph, &values, &schema, move |rows, sink| {
            let graph = shape.read(&rows);
            rows.iter()
                .filter(|it| it[0] == false.into())
                .try_for_each(|it| sink.push([it, &[Value::Null][..]].concat()))?;
            graph.nodes.iter().zip(graph.components(is_strong)).try_for_each(|((id, properties), component)| {
                let fixed = [true.into(), (*id).clone(), Value::Null];
                sink.push([&fixed[..], &vec![Value::Null; shape.edges.len()], properties, &[component.into()]].concat())
            })
        });
        Ok(Table { graph: count, ..marked })
    }
}

impl Graph<'_> {
    /// By Kosaraju's algorithm, if strong.
    fn components(&self, is_strong: bool) -> Vec<Option<usize>> {
        let beside = |node: usize, side: usize| {
            self.adjacent[node][side].iter().map(move |it| [self.edges[*it].1, self.edges[*it].0][side])
        };
        let (mut finished, mut is_seen) = (Vec::new(), vec![false; self.nodes.len()]);
        let mut pending = Vec::from_iter((0..self.nodes.len()).map(|it| (it, !is_strong)));
        while let Some((node, is_done)) = pending.pop() {
            if is_done {
                finished.push(node);
            } else if !std::mem::replace(&mut is_seen[node], true) {
                pending.extend([(node, true)].into_iter().chain(beside(node, 0).map(|it| (it, false))));
            }
        }
        let (mut components, mut count) = (vec![None; self.nodes.len()], 0);
        for start in finished.into_iter().rev() {
            let mut pending = vec![start];
            count += usize::from(components[start].is_none());
            while let Some(node) = pending.pop() {
                if components[node].is_none() {
                    components[node] = Some(count - 1);
                    pending.extend(beside(node, 1).chain(beside(node, 0).filter(|_| !is_strong)));
                }
            }
        }
        components
    }
}
