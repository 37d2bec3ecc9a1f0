//! Gives each item a name as a field.

use std::collections::{HashMap, HashSet};

use crate::item::{Item, lineage};

/// How many names of groups may be put in front of a name.
const MOST_GROUPS: usize = 5;

/// `WS-AMOUNT` as `ws_amount`.
pub(crate) fn field_name(word: &str) -> String {
    let parts: Vec<_> = word.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).collect();
    // `İ` becomes `i` and a combining dot, which would make another name of the name.
    parts.join("_").to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '_', "")
}

/// A name that is there twice gets those of its groups in front, until they tell it apart, or else a number.
pub(crate) fn assign(items: &mut [Item]) {
    let own_name = |(index, item): (usize, &Item)| match &item.word {
        Some(word) => field_name(word),
        // A table needs a name for the sake of its parts.
        None if item.occurs.is_some() && items[index..item.end].iter().any(|it| it.word.is_some()) => "filler".into(),
        None => String::new(),
    };
    let own: Vec<_> = items.iter().enumerate().map(own_name).collect();
    let mut names = own.clone();
    let mut unsettled: Vec<Vec<_>> = vec![(0..items.len()).filter(|&index| !own[index].is_empty()).collect()];
    for depth in 0..=MOST_GROUPS {
        let mut namesakes: HashMap<_, Vec<_>> = HashMap::new();
        for (set, indexes) in unsettled.iter().enumerate() {
            for &index in indexes {
                let Some(group) = lineage(items, index).filter(|&it| !own[it].is_empty()).nth(depth) else { continue };
                // Items of one group are not told apart by its name.
                if depth > 0 && items[indexes[0]].parent == items[indexes[indexes.len() - 1]].parent {
                    continue;
                }
                if depth > 0 {
                    names[index] = format!("{}_{}", own[group], names[index]);
                }
                namesakes.entry((set, &own[group])).or_default().push(index);
            }
        }
        unsettled = namesakes.into_values().filter(|indexes| indexes.len() > 1).collect();
    }
    // A name that the copybook has only once is never changed.
    let mut order: Vec<_> = (0..items.len()).filter(|&index| !own[index].is_empty()).collect();
    order.sort_by_key(|&index| names[index] != own[index]);
    let (all, mut counts): (HashSet<_>, HashMap<_, usize>) = (names.iter().collect(), HashMap::new());
    for index in order {
        let (name, count) = (&names[index], counts.entry(&names[index]).or_default());
        items[index].name = loop {
            *count += 1;
            let numbered = format!("{name}_{count}");
            match count {
                1 => break name.clone(),
                _ if !all.contains(&numbered) => break numbered,
                _ => {}
            }
        };
    }
}
