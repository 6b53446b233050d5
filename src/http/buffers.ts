/** A smaller buffer may share its memory with others, and is cheap to copy or to leave to the collector. */
const OWN_MEMORY_FROM_BYTES = 2 ** 16;

// What is handed to a closed port is freed at once. Node 20 has no `ArrayBuffer.prototype.transfer`.
const { port1: nowhere } = new MessageChannel();
nowhere.close();

/** The transfer list that moves large bytes to another thread, which spares a copy and leaves them empty here. */
export function transferListOf(bytes: Uint8Array | undefined): ArrayBuffer[] {
  return bytes && bytes.length >= OWN_MEMORY_FROM_BYTES && bytes.length === bytes.buffer.byteLength
    ? [bytes.buffer as ArrayBuffer]
    : [];
}

/** Frees large bytes that nothing will read again. */
export function free(bytes: Uint8Array): void {
  const list = transferListOf(bytes);
  if (list.length > 0) nowhere.postMessage(null, list);
}
