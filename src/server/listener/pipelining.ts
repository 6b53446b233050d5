import type { RequestListener } from 'node:http';
import type { Socket } from 'node:net';

/** On all connections together. One read from a socket can bring some two thousand. */
const MOST_WAITING = 20_000;

/**
 * Answers a connection's requests one at a time, and stops reading it while some wait. Node would start on all that
 * a client pipelines at once, and keep each reply in memory until the client had read those before it.
 */
export function oneAtATime(handle: RequestListener): RequestListener {
  const queues = new WeakMap<Socket, { waiting: number }>();
  let waitingInAll = 0;

  function queueOf(socket: Socket): { waiting: number } {
    const known = queues.get(socket);
    if (known) return known;
    const queue = { waiting: 0 };
    queues.set(socket, queue);
    // Node resumes a socket after each request that it parses, and whenever a reply drains.
    socket.on('resume', () => queue.waiting > 0 && socket.pause());
    socket.once('close', () => {
      waitingInAll -= queue.waiting;
      queue.waiting = 0;
    });
    return queue;
  }

  return (request, response) => {
    // A response gets the socket once the one before it has been sent.
    if (response.socket) return handle(request, response);
    const { socket } = request;
    if (waitingInAll >= MOST_WAITING) socket.destroy();
    if (socket.destroyed) return;
    const queue = queueOf(socket);
    queue.waiting++;
    waitingInAll++;
    socket.pause();
    response.once('socket', () =>
      // Replies that need no waiting would otherwise follow each other without a turn for other connections.
      setImmediate(() => {
        if (socket.destroyed) return;
        waitingInAll--;
        if (--queue.waiting === 0) socket.resume();
        handle(request, response);
      }),
    );
  };
}
