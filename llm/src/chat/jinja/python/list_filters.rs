//! Jinja2's filters on lists and dictionaries.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, State, Value, filters};

use super::arguments::{Argument, bind};
use super::{Result, error, text};

/// A sort copies each of its keys for every item, and no budget covers that.
const MOST_SORT_KEYS: usize = 8;

pub fn install(environment: &mut Environment<'static>) {
    environment.add_filter("dictsort", dictsort);
    environment.add_filter("sort", sort);
    environment.add_filter("unique", unique);
    environment.add_filter("reverse", |value: &Value| match value.kind() {
        ValueKind::Map => filters::reverse(&value.try_iter()?.collect()),
        _ => filters::reverse(value),
    });
    for (name, is_greatest) in [("min", false), ("max", true)] {
        environment.add_filter(name, move |it: &Value, passed: Rest<Value>| {
            extreme(it, &passed, is_greatest)
        });
    }
    for name in ["length", "count"] {
        environment.add_filter(name, |value: &Value| match value.kind() {
            ValueKind::Undefined | ValueKind::None => Ok(0),
            _ => filters::length(value),
        });
    }
    environment.add_filter("items", |value: &Value| match value.kind() {
        ValueKind::Undefined => Ok(Value::from(Vec::<Value>::new())),
        _ => filters::items(value),
    });
    environment.add_filter("first", |it: &Value| {
        it.try_iter().map(|mut all| all.next().unwrap_or_default())
    });
    environment
        .add_filter("last", |it: &Value| it.try_iter().map(|all| all.last().unwrap_or_default()));
    environment.add_filter("sum", sum);
}

/// What a path such as `function.name` or `0` leads to within an item.
fn pick(item: Value, path: Option<&Value>) -> Result<Value> {
    let Some(path) = path else { return Ok(item) };
    let Some(steps) = path.as_str() else { return item.get_item(path) };
    let key = |step: &str| step.parse::<i64>().map_or_else(|_| step.into(), Value::from);
    steps.split('.').try_fold(item, |item, step| item.get_item(&key(step)))
}

/// What an item is compared by.
fn key(item: &Value, path: Option<&Value>, case_sensitive: &Argument) -> Result<Value> {
    let key = pick(item.clone(), path)?;
    let folded = key.as_str().filter(|_| !case_sensitive.is_true()).map(str::to_lowercase);
    Ok(folded.map_or(key, Value::from))
}

/// Equal items keep their order, even in reverse.
fn sorted(items: &Value, key: impl Fn(&Value) -> Result<Value>, reverse: bool) -> Result<Value> {
    let mut groups = BTreeMap::<Value, Vec<Value>>::new();
    for item in items.try_iter()? {
        groups.entry(key(&item)?).or_default().push(item);
    }
    let groups = groups.into_values();
    Ok(if reverse { groups.rev().flatten().collect() } else { groups.flatten().collect() })
}

fn sort(items: &Value, arguments: Rest<Value>) -> Result<Value> {
    let [reverse, case_sensitive, attribute] =
        bind(&arguments, ["reverse", "case_sensitive", "attribute"])?;
    let keys = |item: &Value| match attribute.as_str() {
        Some(paths) if paths.matches(',').count() >= MOST_SORT_KEYS => {
            Err(error(format!("a sort may have {MOST_SORT_KEYS} attributes at most")))
        }
        Some(paths) => {
            paths.split(',').map(|path| key(item, Some(&path.into()), &case_sensitive)).collect()
        }
        None => key(item, attribute.given(), &case_sensitive),
    };
    sorted(items, keys, reverse.is_true())
}

fn dictsort(dictionary: &Value, arguments: Rest<Value>) -> Result<Value> {
    let [case_sensitive, by, reverse] = bind(&arguments, ["case_sensitive", "by", "reverse"])?;
    let place = match by.as_str() {
        None | Some("key") => Value::from(0),
        Some("value") => Value::from(1),
        Some(_) => return Err(error("a dictionary is sorted by key or by value")),
    };
    let key = |pair: &Value| key(pair, Some(&place), &case_sensitive);
    sorted(&filters::items(dictionary)?, key, reverse.is_true())
}

fn unique(items: &Value, arguments: Rest<Value>) -> Result<Vec<Value>> {
    let [case_sensitive, attribute] = bind(&arguments, ["case_sensitive", "attribute"])?;
    let (mut seen, mut firsts) = (BTreeSet::new(), Vec::new());
    for item in items.try_iter()? {
        if seen.insert(key(&item, attribute.given(), &case_sensitive)?) {
            firsts.push(item);
        }
    }
    Ok(firsts)
}

/// The first of the least items, or of the greatest.
fn extreme(items: &Value, arguments: &[Value], is_greatest: bool) -> Result<Value> {
    let [case_sensitive, attribute] = bind(arguments, ["case_sensitive", "attribute"])?;
    let key = |item: &Value| key(item, attribute.given(), &case_sensitive);
    sorted(items, key, is_greatest)?.get_item_by_index(0)
}

fn sum(state: &State, items: &Value, arguments: Rest<Value>) -> Result<Value> {
    let [attribute, start] = bind(&arguments, ["attribute", "start"])?;
    let terms = items.try_iter()?.map(|item| pick(item, attribute.given()));
    let terms: Vec<Value> = start.0.into_iter().map(Ok).chain(terms).collect::<Result<_>>()?;
    if terms.first().is_some_and(|start| start.kind() == ValueKind::Seq) {
        let lists = terms.iter().map(Value::try_iter).collect::<Result<Vec<_>>>()?;
        return Ok(lists.into_iter().flatten().collect());
    }
    filters::sum(state, terms.into())
}

pub fn join(items: &Value, arguments: Rest<Value>) -> Result<String> {
    let [separator, attribute] = bind(&arguments, ["d", "attribute"])?;
    let texts = items.try_iter()?.map(|item| text(&pick(item, attribute.given())?));
    let separator = separator.0.as_ref().map(text).transpose()?.unwrap_or_default();
    Ok(texts.collect::<Result<Vec<_>>>()?.join(&separator))
}

pub fn batch(state: &State, items: Value, arguments: Rest<Value>) -> Result<Value> {
    let [size, filler] = bind(&arguments, ["linecount", "fill_with"])?;
    filters::batch(state, items, size.size_or(0)?, filler.given().cloned())
}

pub fn slice(state: &State, items: Value, arguments: Rest<Value>) -> Result<Value> {
    let [count, filler] = bind(&arguments, ["slices", "fill_with"])?;
    filters::slice(state, items, count.size_or(0)?, filler.given().cloned())
}
