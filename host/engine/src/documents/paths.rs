//! Finds many paths in one pass over a document, by keeping them as a tree.

use super::{DocumentField, PathStep, text};
use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::DataType as Arrow;
use foldhash::HashMap;
use indexmap::IndexMap;
use muslin_error::Result;

#[derive(Default)]
struct Node {
    /// The fields whose paths end here.
    fields: Vec<usize>,
    /// Each with its usual spelling in JSON.
    keys: IndexMap<String, (String, Node), foldhash::fast::RandomState>,
    indexes: HashMap<u32, Node>,
}

impl Node {
    fn insert(&mut self, path: &[PathStep], field: usize) {
        let end = path.iter().fold(self, |node, step| match step {
            PathStep::Key(key) => {
                let mut spelling = String::new();
                crate::convert::push_json_string(key, &mut spelling);
                &mut node.keys.entry(key.clone()).or_insert((spelling, Self::default())).1
            }
            PathStep::Index(index) => node.indexes.entry(*index).or_default(),
        });
        end.fields.push(field);
    }

    #[inline(always)]
    fn find<'a>(&self, value: &'a str, found: &mut [Option<&'a str>]) {
        for field in &self.fields {
            found[*field] = Some(value).filter(|value| *value != "null");
        }
        if !self.keys.is_empty() || !self.indexes.is_empty() {
            self.find_inside(value, found);
        }
    }

    /// Its length, and which of ours it is. Keys mostly come in the order of the fields, which saves a scan and a hash.
    #[inline(always)]
    fn key_at(&self, object: &str, at: usize, expected: usize) -> Option<(usize, Option<usize>)> {
        let rest = object.as_bytes().get(at..)?;
        match self.keys.get_index(expected) {
            Some((_, (spelling, _))) if rest.starts_with(spelling.as_bytes()) => Some((spelling.len(), Some(expected))),
            _ => text::key_at(object, at).map(|key| (key.len(), self.keys.get_index_of(&*text::unquoted(key)))),
        }
    }

    fn find_inside<'a>(&self, value: &'a str, found: &mut [Option<&'a str>]) {
        if !self.keys.is_empty() && value.starts_with('{') {
            let (mut at, mut next) = (1, 0);
            while let Some((length, index)) = self.key_at(value, at, next)
                && let Some(member) = text::value_after(value, at + length)
            {
                at += length + member.len() + 2;
                if let Some(index) = index {
                    self.keys[index].1.find(member, found);
                    next = index + 1;
                }
            }
        }
        if !self.indexes.is_empty() {
            for (element, index) in text::elements(value).zip(0..) {
                self.indexes.get(&index).inspect(|node| node.find(element, found));
            }
        }
    }
}

/// Where a document's rows are, and each row's fields.
pub(super) struct Paths {
    collection: Option<Node>,
    in_document: Node,
    in_element: Node,
    element_fields: Vec<usize>,
    width: usize,
}

impl Paths {
    pub fn new(collection: Option<&[PathStep]>, fields: &[DocumentField]) -> Self {
        let (mut in_document, mut in_element, mut element_fields) = (Node::default(), Node::default(), Vec::new());
        for (index, field) in fields.iter().enumerate() {
            if field.in_collection {
                in_element.insert(&field.path, index);
                element_fields.push(index);
            } else {
                in_document.insert(&field.path, index);
            }
        }
        let collection = collection.map(|path| {
            let mut root = Node::default();
            root.insert(path, 0);
            root
        });
        Self { collection, in_document, in_element, element_fields, width: fields.len() }
    }

    /// What each row is made from, with the index of its document. A collection that is no array is one element.
    pub fn elements<'a>(&self, documents: &'a StringArray) -> Vec<(usize, &'a str)> {
        let mut elements = Vec::with_capacity(documents.offsets().len());
        for (index, document) in documents.iter().enumerate() {
            let document = document.unwrap_or("null");
            let Some(collection) = &self.collection else {
                elements.push((index, document));
                continue;
            };
            let mut found = [None];
            collection.find(document, &mut found);
            match found {
                [Some(array)] if array.starts_with('[') => elements.extend(text::elements(array).map(|e| (index, e))),
                [other] => elements.extend(other.map(|element| (index, element))),
            }
        }
        elements
    }

    pub fn finder<'a>(&'a self, documents: &'a StringArray) -> Finder<'a> {
        Finder { paths: self, documents, document: None, found: vec![None; self.width] }
    }
}

/// Reads rows in order, so a document's own fields are found once for all its elements.
pub(super) struct Finder<'a> {
    paths: &'a Paths,
    documents: &'a StringArray,
    document: Option<usize>,
    found: Vec<Option<&'a str>>,
}

impl<'a> Finder<'a> {
    /// Each field's JSON, or None where it is null or missing.
    pub fn row(&mut self, document: usize, element: &'a str) -> &[Option<&'a str>] {
        if self.document.replace(document) != Some(document) {
            self.found.fill(None);
            self.paths.in_document.find(self.documents.value(document), &mut self.found);
        }
        self.paths.element_fields.iter().for_each(|field| self.found[*field] = None);
        self.paths.in_element.find(element, &mut self.found);
        &self.found
    }
}

pub(super) fn documents_of(data: &RecordBatch) -> Result<StringArray> {
    crate::convert::canonical(data.column(0), &Arrow::Utf8).map(|array: ArrayRef| array.as_string().clone())
}
