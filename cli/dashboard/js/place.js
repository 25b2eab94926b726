// Where a reader is in a view, in terms that outlast a change to it.

/** @typedef {{top: number, id?: string, offset?: number}} Place */

/** The first block, line or entry in sight stands for the place. @param {HTMLElement} main @returns {Place} */
export function placeNow(main) {
  const marks = scrollY > 0 ? [...main.querySelectorAll("[data-block][id], [data-line][id], .timeline a[id]")] : [];
  const first = marks.find((mark) => mark.getBoundingClientRect().top >= 0);
  return { top: scrollY, id: first?.id, offset: first?.getBoundingClientRect().top };
}

/** With none, it goes to the top. @param {Place | undefined} place */
export function goTo(place) {
  const mark = place?.id ? document.getElementById(place.id) : null;
  scrollTo(0, mark ? scrollY + mark.getBoundingClientRect().top - (place?.offset ?? 0) : place?.top ?? 0);
}

/** Returns what puts the place, the focus and the folds back once `main` has been drawn again. @param {HTMLElement} main */
export function holdPlace(main) {
  const [place, focused] = [placeNow(main), document.activeElement];
  const folds = [...main.querySelectorAll("details[id]")].map((fold) => ({ id: fold.id, open: fold.hasAttribute("open") }));
  const sideTop = main.querySelector("aside")?.scrollTop ?? 0;
  /** @param {Element} other */
  const isLike = (other) => other.getAttribute("href") === focused?.getAttribute("href") && other.textContent === focused?.textContent;
  return () => {
    for (const { id, open } of folds) document.getElementById(id)?.toggleAttribute("open", open);
    main.querySelector("aside")?.scrollTo(0, sideTop);
    goTo(place);
    if (!focused || focused.isConnected) return;
    const again = focused.id ? document.getElementById(focused.id) : [...main.querySelectorAll(focused.localName)].find(isLike);
    (again instanceof HTMLElement ? again : main).focus({ preventScroll: true });
  };
}
