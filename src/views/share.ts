import { bySize } from '../store/ledger/allowance.js';
import { findVersions, type VersionHead } from '../store/ledger/lookup.js';
import type { Db } from '../store/store.js';

/** One copy is made in one transaction, and any number of objects can share its pattern, or mark it. */
const BYTES_FOR_A_COPY = 64 * 2 ** 20;

interface Ingredient {
  readonly source: number;
  readonly id: string;
}

/**
 * Of the objects that each copy is made from, those that are read: all, unless they are too large together. Then
 * each contributor's smallest come first, so that nobody's bulk pushes out another's.
 */
export async function withinShares<Item extends Ingredient>(
  db: Db,
  copies: readonly (readonly Item[])[],
): Promise<Item[]> {
  const contested = copies.filter((items) => items.length > 1).flat();
  const heads = new Map<Item, VersionHead | undefined>();
  for (const source of new Set(contested.map((item) => item.source))) {
    const items = contested.filter((item) => item.source === source);
    const stored = await findVersions(
      db,
      source,
      items.map(({ id }) => id),
    );
    for (const item of items) heads.set(item, stored.get(item.id)?.at(-1));
  }
  return copies.flatMap((items) => (items.length > 1 ? shareOf(items, heads) : items));
}

function shareOf<Item extends Ingredient>(
  items: readonly Item[],
  heads: ReadonlyMap<Item, VersionHead | undefined>,
): Item[] {
  const found = items.flatMap((item) => {
    const head = heads.get(item);
    return head ? { item, head } : [];
  });
  const totals = new Map<string, number>();
  const ranked = found
    .sort((a, b) => a.head.size - b.head.size)
    .map(({ item, head: { owner, tlpRank, size } }) => {
      const contributor = `${item.source} ${owner} ${tlpRank}`;
      const total = (totals.get(contributor) ?? 0) + size;
      totals.set(contributor, total);
      return { item, size, total };
    });
  const [share = []] = bySize(
    ranked.sort((a, b) => a.total - b.total),
    BYTES_FOR_A_COPY,
  );
  const taken = new Set(share.map(({ item }) => item));
  return items.filter((item) => taken.has(item));
}
