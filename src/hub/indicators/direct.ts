import type { Enclave } from '../access/caller.js';
import type { HubDb } from '../db/database.js';
import { quote, tooLarge } from '../errors.js';
import { type Entity, entityKey } from '../extraction/entity.js';
import { batchesOf, forEachInSteps } from '../steps.js';
import { internEntities, type StoredEntity, storedId } from './entities.js';
import { putStatement, type StoredStatement, statementsAbout, weightOf } from './statements.js';
import { alterIndicatorTags, requireRoomForTags } from './tags.js';

/** For one value in one enclave, where notes add up from one submission to the next. */
export const MOST_NOTES = 1000;
const MOST_NOTE_CHARACTERS = 100_000;
/** For one request, in all of its enclaves together. */
const MOST_WRITES = 200_000;
const MOST_WRITTEN_CHARACTERS = 16 * 2 ** 20;

interface Remarks {
  readonly notes?: readonly string[] | null;
  /** One that names no enclave goes into each. */
  readonly tags: readonly { readonly name: string; readonly enclaveId?: string | null }[];
}

/** A value that is submitted without a report. */
interface Submitted extends Entity, Remarks {
  readonly source?: string | null;
  readonly sightings?: number | null;
  readonly firstSeen?: number | null;
  readonly lastSeen?: number | null;
}

const lengthOf = (notes: readonly string[]): number => notes.reduce((sum, note) => sum + note.length, 0);

/** A small request can ask for much, since each value and each of its tags and notes goes into each enclave. */
export function requireAffordable(items: readonly Remarks[], enclaves: number): void {
  let [writes, characters] = [0, 0];
  for (const { notes, tags } of items) {
    writes += enclaves * (1 + (notes?.length ?? 0));
    for (const tag of tags) writes += tag.enclaveId ? 1 : enclaves;
    characters += enclaves * lengthOf(notes ?? []);
  }
  if (writes <= MOST_WRITES && characters <= MOST_WRITTEN_CHARACTERS) return;
  throw tooLarge(
    `A request can store at most ${MOST_WRITES} values, tags and notes, and ${MOST_WRITTEN_CHARACTERS} characters of ` +
      `notes, counting each once for every enclave. This one has ${writes} and ${characters}. Send it in parts.`,
  );
}

/** Everything is checked before anything is stored. */
export async function storeSubmitted(
  db: HubDb,
  enclaves: readonly Enclave[],
  items: readonly Submitted[],
): Promise<void> {
  const repeats = new Map<string, Submitted[]>();
  for (const item of items) {
    if (item.notes?.length || item.tags.length > 0) {
      const key = entityKey(item);
      if (!repeats.get(key)?.push(item)) repeats.set(key, [item]);
    }
  }
  function* placements(): Generator<[Enclave, Submitted[]]> {
    for (const enclave of enclaves) for (const same of repeats.values()) yield [enclave, same];
  }
  await forEachInSteps(placements(), ([enclave, same]) => requireRoom(db, enclave, same));

  function* batches(): Generator<[Enclave, Submitted[]]> {
    for (const enclave of enclaves) for (const batch of batchesOf(items, weightOf)) yield [enclave, batch];
  }
  await forEachInSteps(batches(), ([enclave, batch]) =>
    db.write(() => {
      for (const item of internEntities(db, batch)) store(db, enclave, item);
    }),
  );
}

/** `same` is all that one request says about one value. */
function requireRoom(db: HubDb, enclave: Enclave, same: readonly Submitted[]): void {
  const [entity] = same;
  if (!entity) return;
  requireRoomForTags(db, entity, enclave.id, { added: same.flatMap((item) => tagsFor(item, enclave)) });
  const added = same.flatMap((item) => item.notes ?? []);
  if (added.length === 0) return;
  const id = storedId(db, entity);
  const held = (id === undefined ? undefined : earlier(db, id, enclave)?.notes) ?? [];
  const notes = [...new Set([...held, ...added])];
  if (notes.length > held.length && (notes.length > MOST_NOTES || lengthOf(notes) > MOST_NOTE_CHARACTERS)) {
    throw tooLarge(
      `${quote(entity.value)} can have at most ${MOST_NOTES} notes in one enclave, of ${MOST_NOTE_CHARACTERS} characters in all.`,
    );
  }
}

function store(db: HubDb, enclave: Enclave, item: Submitted & StoredEntity): void {
  const old = earlier(db, item.id, enclave);
  putStatement(
    db,
    item.id,
    { enclaveId: enclave.id },
    {
      source: item.source ?? old?.source ?? 'API',
      notes: [...new Set([...(old?.notes ?? []), ...(item.notes ?? [])])],
      sightings: item.sightings ?? (old?.sightings ?? 0) + 1,
      firstSeen: item.firstSeen ?? undefined,
      lastSeen: item.lastSeen ?? undefined,
    },
  );
  const added = tagsFor(item, enclave);
  if (added.length > 0) alterIndicatorTags(db, item.id, enclave.id, { added });
}

function earlier(db: HubDb, entityId: number, { id }: Enclave): StoredStatement | undefined {
  return statementsAbout(db, entityId, [id]).find((statement) => statement.source !== undefined);
}

function tagsFor({ tags }: Remarks, { guid }: Enclave): string[] {
  return tags.filter((tag) => (tag.enclaveId?.toLowerCase() ?? guid) === guid).map((tag) => tag.name);
}
