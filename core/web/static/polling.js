// Keeping a page up to date.
/** Call `work` again and again while the page is in view. A failure leaves what was last shown. */
export function poll(work, seconds, signal, onerror = () => {}) {
  const timer = setInterval(() => document.hidden || work().catch(onerror), seconds * 1000);
  if (signal.aborted) clearInterval(timer);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/**
 * A function that tells whether its argument differs from the one before. Pages redraw only then, because
 * that takes the focus away. A plugin's `seconds` grow all the time, so they are no change.
 */
export function changeDetector(first) {
  const textOf = (value) => JSON.stringify(value, (key, item) => (key === "seconds" ? undefined : item));
  let last = textOf(first);
  return (value) => {
    const before = last;
    last = textOf(value);
    return last !== before;
  };
}
