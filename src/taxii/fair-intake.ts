import pLimit, { type LimitFunction } from 'p-limit';
import { ORDINARY_BYTES } from '../access/room.js';
import type { Intake, Pusher } from '../intake/requests.js';

/** One is stored while the next crosses to the engine. */
const AT_ONCE_FOR_AN_ACCOUNT = 2;
const ORDINARY_AT_ONCE = 4;

/**
 * Lets few requests into intake at a time, since a parsed body can take thirty times its size, and fewer of one
 * account's, so that another's waits behind two of them and not behind all.
 */
export function fairIntake(intake: Intake): Intake {
  const accounts = new Map<string, LimitFunction>();
  const [ordinary, large] = [pLimit(ORDINARY_AT_ONCE), pLimit(1)];

  function inTurn<Result>(
    { id }: Pick<Pusher, 'id'>,
    lane: LimitFunction,
    work: () => Promise<Result>,
  ): Promise<Result> {
    const account = accounts.get(id) ?? pLimit(AT_ONCE_FOR_AN_ACCOUNT);
    accounts.set(id, account);
    return account(() => lane(work));
  }

  return {
    post: (request) =>
      inTurn(request.pusher, request.body.length > ORDINARY_BYTES ? large : ordinary, () =>
        intake.post(request),
      ),
    report: (call) => inTurn({ id: call.account }, ordinary, () => intake.report(call)),
    remove: (request) => inTurn(request.pusher, ordinary, () => intake.remove(request)),
  };
}
