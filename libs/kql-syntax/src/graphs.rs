//! The graph operators.

use crate::ast::{Graph, GraphMatch, GraphPart, Hop, Operator, Options};
use crate::cursor::Parser;
use kql_values::Result;

impl Parser<'_> {
    pub fn graph_operator(&mut self, name: &str, options: &mut Options) -> Result<Option<Operator>> {
        Ok(Some(match name {
            "make-graph" => {
                let (source, target) = (self.name()?, self.then("-->", Self::name)?);
                self.options(&["with_node_id"], options)?;
                let nodes =
                    self.after("with", |it| it.list(|it| Ok((it.postfix(false)?, it.then("on", Self::name)?))))?;
                let partition = self.after("partitioned-by", |it| Ok((it.name()?, it.subquery()?)))?;
                Operator::MakeGraph(Box::new(Graph { source, target, nodes: nodes.unwrap_or_default(), partition }))
            }
            "graph-match" | "graph-shortest-paths" => Operator::GraphMatch(Box::new(GraphMatch {
                is_shortest: name != "graph-match",
                paths: self.list(Self::path)?,
                condition: self.after("where", Self::expression)?,
                project: self.then("project", |it| it.list(Self::named))?,
            })),
            "graph-to-table" => Operator::GraphToTable(self.list(|it| {
                let Some(part) = it.eat_any(&["nodes", "edges"]) else { return it.expected("'nodes' or 'edges'") };
                let (name, mut options) = (it.after("as", Self::name)?, Options::default());
                it.options(&["with_node_id", "with_source_id", "with_target_id"], &mut options)?;
                Ok(GraphPart { is_nodes: part == "nodes", name, options })
            })?),
            "graph-mark-components" => Operator::GraphMarkComponents,
            _ => return Ok(None),
        }))
    }

    fn variable(&mut self) -> String {
        self.attempt(|it| it.name().ok()).unwrap_or_default()
    }

    fn node(&mut self) -> Result<String> {
        let name = self.then("(", |it| Ok(it.variable()))?;
        self.expect(")").map(|()| name)
    }

    fn path(&mut self) -> Result<(String, Vec<Hop>)> {
        let (first, mut hops) = (self.node()?, Vec::new());
        while let Some(opening) = self.eat_any(&["<-", "-"]) {
            let (mut edge, mut length) = (String::new(), None);
            if self.eat("[") {
                edge = self.variable();
                length = self.after("*", |it| Ok((it.sum()?, it.then("..", Self::sum)?)))?;
                self.expect("]")?;
            }
            self.expect("-")?;
            let goes_backward = !self.eat(">");
            hops.push(Hop { edge, goes_forward: opening == "-", goes_backward, length, node: self.node()? });
        }
        Ok((first, hops))
    }
}
