import { MINUTE } from '../../clock/duration.js';
import type { Edit } from '../../intake/outbox/edits.js';
import type { IntakeParts, Pusher } from '../../intake/requests.js';
import { inScope, type Scope } from '../../intake/scope.js';
import { tlpOfTag } from '../../mapping/values/tlp-tags.js';
import { type Collection, listCollections } from '../../store/collections.js';
import { requestRefresh } from '../../store/facts/reports.js';
import { findItem, type OutboxItem, updateItem } from '../../store/outbox/outbox.js';
import { holdsText, loadParts, type Part, savePart } from '../../store/outbox/parts.js';
import { waitingOn } from '../../store/statuses/statuses.js';
import type { Db } from '../../store/store.js';
import { failedAs, UpstreamError } from '../client/error.js';
import type { Service } from '../client/service.js';
import { type Rendering, render } from './render.js';
import { type Channel, EMPTY_RECEIPT, eraseReport, type Receipt, sendReport } from './send.js';
import { sendEdit } from './send-edit.js';
import { type Attempt, settleDelivered, settleRefused } from './settle.js';

/** Longer than any request can be under way. */
const SECOND_LOOK_MS = 2 * MINUTE;

/** An edited report is an old one, so a 404 that lasts this many tries is no passing fault. */
const EDIT_ATTEMPTS = 4;

/** Every repeat of a request adds all its entries to those that wait. */
const ENTRIES_AT_ONCE = 250_000;

export interface DeliveryParts extends IntakeParts {
  readonly service: Service;
}

interface Parcel {
  readonly item: OutboxItem;
  readonly collection: Collection;
  readonly parts: readonly Part[];
  readonly rendering: Rendering | undefined;
}

/** Takes one item upstream and records the outcome. Throws when it should be tried again. */
export async function deliverItem(
  setting: DeliveryParts,
  key: number,
  shouldYield: () => Promise<boolean>,
): Promise<void> {
  const { store, logger } = setting;
  const parcel = await store.write((tx) => seal(setting, tx, key));
  if (!parcel) return;
  const { item, collection, rendering } = parcel;
  const about = { account: item.owner_name, collection: collection.alias, trackingId: item.tracking_id };

  const refuse = (reason: string, by: string): Promise<void> => {
    logger.error({ ...about, reason }, `${by} refused a push; see \`outbox list\``);
    return finish(setting, parcel, reason, (scope, attempt) => settleRefused(scope, attempt, reason));
  };
  if (rendering?.refusal) return refuse(rendering.refusal, 'The bridge');

  let receipt: Receipt | undefined;
  try {
    receipt = await send(setting, parcel, shouldYield);
  } catch (error) {
    if (!(error instanceof UpstreamError) || error.kind !== 'permanent') throw error;
    if (failedAs(error, 'not-found') && (item.kind !== 'edit' || item.attempts < EDIT_ATTEMPTS)) throw error;
    return refuse(error.message, 'The service');
  }
  if (!receipt) return;
  const { reportIds, obstacle, doubtful } = receipt;
  logger[obstacle ? 'warn' : 'debug'](
    { ...about, reportIds, obstacle },
    obstacle ? 'Left an upstream report as it is' : 'Delivered',
  );

  await finish(setting, parcel, null, async (scope, attempt) => {
    const { tx, now } = scope;
    await settleDelivered(scope, attempt, receipt);
    if (rendering?.subject && !obstacle) await updateItem(tx, key, { tlp_rank: rendering.rank });
    for (const part of doubtful) await savePart(tx, key, { ...part, digest: null });
    if (doubtful.length > 0 && (await findItem(tx, key))?.due_at === null) {
      await updateItem(tx, key, { due_at: now + SECOND_LOOK_MS });
    }
    // A change of tags does not show in the service's listings.
    const changed = item.edit
      ? [(JSON.parse(item.edit) as Edit).reportId]
      : item.republished
        ? new Set([...reportIds, ...parcel.parts.flatMap(({ reportId }) => reportId ?? [])])
        : [];
    for (const reportId of changed) await requestRefresh(tx, reportId);
  });
}

/** Closes the item to new values and reads what it should say, in one transaction so that the two agree. */
async function seal({ mappings }: DeliveryParts, tx: Db, key: number): Promise<Parcel | undefined> {
  const item = await findItem(tx, key);
  const collection = (await listCollections(tx)).find((candidate) => candidate.key === item?.collection);
  if (!item || !collection) return undefined;
  const parts = await loadParts(tx, key);
  const rendering =
    item.kind === 'edit' ? undefined : await render({ tx, collection, mappings }, item, parts);
  const ranks = [item.tlp_rank, rendering?.rank ?? null].filter((rank) => rank !== null);
  await updateItem(tx, key, { sealed: 1, room: 0, tlp_rank: ranks.length > 0 ? Math.max(...ranks) : null });
  return { item, collection, parts, rendering };
}

function send(
  { store, service, mappings, clock }: DeliveryParts,
  { item, collection, parts, rendering }: Parcel,
  shouldYield: () => Promise<boolean>,
): Promise<Receipt | undefined> {
  if (item.edit) return sendEdit(service, collection.enclaveId ?? '', JSON.parse(item.edit));
  const channel: Channel = {
    service,
    clock,
    collection,
    mappings,
    shouldYield,
    levelOfTag: (tag) => tlpOfTag(mappings, tag),
    save: (part) => store.write((tx) => savePart(tx, item.key, part)),
    saveTextParts: (count) => store.write((tx) => updateItem(tx, item.key, { text_parts: count })),
    holdsText: (digest) => holdsText(store.read, collection.key, digest, item.key),
  };
  if (rendering) return sendReport(channel, item, parts, rendering);
  return item.erase === 1 ? eraseReport(channel, parts) : Promise.resolve(EMPTY_RECEIPT);
}

/** Takes the item off the queue, unless it changed while it was being sent, and then runs `settle`. */
function finish(
  { store, mappings, clock, batchQuietMs }: DeliveryParts,
  { item, collection, rendering }: Parcel,
  refusal: string | null,
  settle: (scope: Scope, attempt: Attempt) => Promise<void>,
): Promise<void> {
  return store.write(async (tx) => {
    const now = clock.now();
    const isCurrent = (await findItem(tx, item.key))?.revision === item.revision;
    await updateItem(tx, item.key, {
      ...(isCurrent ? { queued_at: null, due_at: null } : { queued_at: now }),
      attempts: 0,
      last_error: refusal,
      settled_at: now,
    });
    // What a refusal means for one group depends on the others.
    const most = refusal === null ? ENTRIES_AT_ONCE : Number.POSITIVE_INFINITY;
    for await (const groups of waitingOn(tx, item.key, item.revision, most)) {
      const sender = groups.findLast(({ purpose }) => purpose !== 'repeat');
      const pusher: Pusher = sender
        ? JSON.parse(sender.pusher)
        : { id: item.owner, name: item.owner_name, read: false, manage: false, maxTlp: 0 };
      await inScope({ tx, collection, pusher, mappings, now, quietMs: batchQuietMs }, (scope) =>
        settle(scope, { item, rendering, groups }),
      );
    }
  });
}
