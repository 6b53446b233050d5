import { type Bindings, fewIds, type HubDb, within } from '../db/database.js';
import { folded, textQuery } from '../db/text-query.js';
import { ENTITY_TYPES, type EntityType } from '../extraction/entity.js';
import { listedIds, onSafelist, onWhitelist } from '../safelists/entries.js';
import { linkOf, type TypedValue } from './statements.js';

export type TimeColumn = 'created' | 'updated' | 'processed_at' | 'first_seen' | 'last_seen';

/** Counting stops here, and numbered searches end here. */
export const SEARCH_CAP = 10_000;

/** Up to this many values, reading their rows costs less than preparing to do without. */
const FEW_ROWS = 50;
const TERM_PROBE = 'SELECT rowid AS value FROM entity_text(@match)';

export interface IndicatorFilter {
  readonly scope: readonly number[];
  readonly companyId: number;
  /** The column that the window bounds and the results are sorted on. */
  readonly column: TimeColumn;
  readonly from: number;
  readonly to: number;
  readonly ascending?: boolean;
  /** One row for each value, where otherwise there is one for each enclave that holds it. */
  readonly distinct?: boolean;
  readonly types: readonly EntityType[];
  readonly term?: string;
  readonly hide?: 'whitelisted' | 'safelisted';
  /** Tags go by name or by id. */
  readonly allTags?: readonly string[];
  readonly anyTags?: readonly string[];
  readonly noTags?: readonly string[];
  /** The tags of a value's reports count as its own. */
  readonly inheritTags?: boolean;
  /** The enclaves whose statements give scores, attributes and related observables. */
  readonly informedBy?: readonly number[];
  readonly scores?: readonly number[];
  readonly attributes?: readonly TypedValue[];
  readonly related?: readonly TypedValue[];
}

interface Selection {
  /** A query whose ids include every matching value, when the search is to start from those and not from the window. */
  readonly probe: string | undefined;
  /** Its ids, when they are few. */
  readonly few: number[] | undefined;
  /** Whether `where` tests one row for each value, with the time of all its enclaves together. */
  readonly isMerged: boolean;
  readonly where: string;
  readonly bindings: Bindings & { readonly from: number; readonly to: number };
}

/** How to run a filter. Only fixed text goes into the SQL; values are bound. */
export function selection(db: HubDb, filter: IndicatorFilter, wanted: 'page' | 'all'): Selection {
  const { match, exact } = textQuery(filter.term ?? '');
  const bindings = {
    ...filter,
    match,
    foldedTerm: filter.term && folded(filter.term),
    attributes: filter.attributes?.map(linkOf),
    related: filter.related?.map(linkOf),
  };
  const { column } = filter;
  const isLongWindow = (): boolean =>
    !!db.get(
      `SELECT 1 FROM json_each(@scope) s CROSS JOIN indicators i INDEXED BY indicators_by_${column}
       ON i.enclave_id = s.value WHERE i.${column} BETWEEN @from AND @to LIMIT 1 OFFSET ${SEARCH_CAP}`,
      bindings,
    );
  const probes = probesOf(filter);
  let few: number[] | undefined;
  let probe: string | undefined;
  for (probe of probes) {
    few = fewIds(db, 'indicators', probe, bindings);
    if (few) break;
  }
  const hasRareTags = !!few && !!probe?.includes('@anyTags');
  // A count needs no order, so it can follow a filter's own index however many matches that has.
  if (!few) probe = wanted === 'all' && probes[0] && isLongWindow() ? probes[0] : undefined;
  // To count values, it does not matter which enclave represents each.
  const isMerged = !!probe && wanted === 'all' && !!filter.distinct && !filter.inheritTags;
  const termIsMet = probe === TERM_PROBE && exact && !filter.term?.includes('\0');
  const isMany = few ? few.length > FEW_ROWS : wanted === 'all';
  const ofValue =
    (isMany && (!filter.term || termIsMet) && valueConditionsByIndex(db, filter)) || valueConditions(filter);
  const conditions = [
    `i.${column} BETWEEN @from AND @to`,
    ofValue.sql,
    ...tagConditions(filter, hasRareTags),
    ...statementConditions(filter),
  ];
  if (filter.distinct && !isMerged && filter.scope.length > 1) {
    // A value is represented by the enclave that saw it last, or first when that is the order.
    conditions.push(`NOT EXISTS (SELECT 1 FROM indicators o WHERE o.entity_id = i.entity_id
      AND +o.enclave_id ${within('scope')}
      AND (o.${column}, o.id) ${column === 'first_seen' ? '<' : '>'} (i.${column}, i.id))`);
  }
  return {
    probe,
    few,
    isMerged,
    where: conditions.join(' AND '),
    bindings: { ...bindings, ...ofValue.bindings },
  };
}

interface Condition {
  readonly sql: string;
  readonly bindings?: Bindings;
}

function valueConditions({ term, hide }: IndicatorFilter): Condition {
  const tests = [`+e.type ${within('types')}`];
  if (term) tests.push(`instr(${/\P{ASCII}/u.test(term) ? 'folded' : 'lower'}(e.value), @foldedTerm)`);
  if (hide) tests.push(`NOT ${hide === 'whitelisted' ? onWhitelist : onSafelist}`);
  return { sql: `(SELECT 1 FROM entities e WHERE e.id = i.entity_id AND ${tests.join(' AND ')})` };
}

/** The same tests but the term's, without reading each value's row. Undefined when the company's lists are long. */
function valueConditionsByIndex(
  db: HubDb,
  { types, hide, companyId }: IndicatorFilter,
): Condition | undefined {
  const hidden = hide ? fewIds(db, 'indicators', listedIds(hide), { companyId }) : [];
  if (!hidden) return undefined;
  const others = ENTITY_TYPES.filter((type) => !types.includes(type));
  const hasType = (list: string): string => `EXISTS (SELECT 1 FROM entities e INDEXED BY entities_by_type
    WHERE e.type ${within(list)} AND e.id = i.entity_id)`;
  const ofType = others.length < types.length ? `NOT ${hasType('others')}` : hasType('types');
  return { sql: `+i.entity_id NOT ${within('hidden')} AND ${ofType}`, bindings: { hidden, others } };
}

function tagConditions(
  { allTags, anyTags, noTags, distinct, inheritTags }: IndicatorFilter,
  hasRareTags: boolean,
): string[] {
  const tagged = (test: string, isRare = false): string => {
    const own = `EXISTS (SELECT 1 FROM indicator_tags t WHERE t.entity_id = i.entity_id
      AND ${distinct ? `+t.enclave_id ${within('scope')}` : 't.enclave_id = i.enclave_id'}
      AND (+t.name ${test} OR +t.guid ${test}))`;
    // A rare tag has fewer reports to look through than a popular value has.
    const inherited = isRare
      ? `(+i.entity_id, +i.enclave_id) IN (SELECT o.entity_id, o.enclave_id FROM report_tags t
          CROSS JOIN occurrences o ON o.report_id = t.report_id WHERE t.enclave_id ${within('scope')} AND t.name ${test})`
      : `EXISTS (SELECT 1 FROM occurrences o CROSS JOIN report_tags t ON t.report_id = o.report_id
          WHERE o.entity_id = i.entity_id AND o.enclave_id = i.enclave_id AND +t.name ${test})`;
    return inheritTags ? `(${own} OR ${inherited})` : own;
  };
  const conditions: string[] = [];
  if (allTags?.length) {
    conditions.push(
      `NOT EXISTS (SELECT 1 FROM json_each(@allTags) wanted WHERE NOT ${tagged('= wanted.value')})`,
    );
  }
  if (anyTags?.length) conditions.push(tagged(within('anyTags'), hasRareTags));
  if (noTags?.length) conditions.push(`NOT ${tagged(within('noTags'))}`);
  return conditions;
}

function statementConditions(filter: IndicatorFilter): string[] {
  const about = `st.entity_id = i.entity_id AND +st.enclave_id ${within('informedBy')}`;
  const conditions: string[] = [];
  if (filter.scores?.length) {
    conditions.push(
      `(SELECT coalesce(max(st.severity), -1) FROM statements st WHERE ${about}) ${within('scores')}`,
    );
  }
  for (const links of ['attributes', 'related'] as const) {
    if (!filter[links]?.length) continue;
    conditions.push(`(SELECT 1 FROM statements st CROSS JOIN statement_links l ON l.statement_id = st.id
      WHERE ${about} AND +l.link ${within(links)})`);
  }
  return conditions;
}

/** For each filter that has an index, a query whose ids include every matching value. */
function probesOf(filter: IndicatorFilter): string[] {
  const probes: string[] = [];
  if (filter.term) probes.push(TERM_PROBE);
  for (const tags of ['allTags', 'anyTags'] as const) {
    if (!filter[tags]?.length) continue;
    const own = `SELECT entity_id AS value FROM indicator_tags WHERE enclave_id ${within('scope')} AND name ${within(tags)}
      UNION ALL SELECT entity_id FROM indicator_tags WHERE guid ${within(tags)} AND +enclave_id ${within('scope')}`;
    const inherited = `SELECT o.entity_id FROM report_tags t CROSS JOIN occurrences o ON o.report_id = t.report_id
      WHERE t.enclave_id ${within('scope')} AND t.name ${within(tags)}`;
    probes.push(filter.inheritTags ? `${own} UNION ALL ${inherited}` : own);
  }
  for (const links of ['attributes', 'related'] as const) {
    if (!filter[links]?.length) continue;
    probes.push(`SELECT st.entity_id AS value FROM statement_links l CROSS JOIN statements st ON st.id = l.statement_id
      WHERE l.link ${within(links)}`);
  }
  if (filter.scores?.length && !filter.scores.includes(-1)) {
    probes.push(
      `SELECT entity_id AS value FROM statements WHERE severity ${within('scores')} AND severity IS NOT NULL`,
    );
  }
  if (filter.types.length < ENTITY_TYPES.length / 2)
    probes.push(`SELECT id AS value FROM entities WHERE type ${within('types')}`);
  return probes;
}
