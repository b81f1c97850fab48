// A pane that stays at the end of its growing content, until the reader scrolls away.

const NEAR_END = 60; // Pixels.

/** Returns a function that goes to the end, and follows from there. */
export function keepAtEnd(pane, content) {
  let [isFollowing, lastTop] = [true, 0];
  function toEnd() {
    isFollowing = true;
    pane.scrollTop = pane.scrollHeight;
  }
  // Only scrolling up stops the following, and not the content's growth.
  pane.onscroll = () => {
    const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < NEAR_END;
    isFollowing = isAtEnd || (isFollowing && pane.scrollTop >= lastTop);
    lastTop = pane.scrollTop;
  };
  const watcher = new ResizeObserver(() => isFollowing && toEnd());
  [pane, content].forEach((each) => watcher.observe(each));
  return toEnd;
}
