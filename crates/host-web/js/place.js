// Where the user is: the sidebar's scroll from page to page, and the word that a search has found.

import { byId } from './dom.js'

const list = document.querySelector('#sidebar .lists')
list?.scrollTo(0, Number(sessionStorage.getItem('dsh-sidebar')))
list?.addEventListener('scroll', () => sessionStorage.setItem('dsh-sidebar', String(list.scrollTop)))

/** Selects the `word` nearest to the entry `at`, which need not have an item of its own. @type {(at: number, word: string) => void} */
function show(at, word) {
  const distance = (/** @type {Element} */ item) => Math.abs(Number(item.id.slice(1)) - at)
  for (const item of [...document.querySelectorAll('#thread > .item')].sort((a, b) => distance(a) - distance(b))) {
    const texts = document.createTreeWalker(item, NodeFilter.SHOW_TEXT)
    for (let text = texts.nextNode(); text; text = texts.nextNode()) {
      const start = text.nodeValue?.toLowerCase().indexOf(word) ?? -1
      if (start < 0) continue
      item.querySelectorAll('details').forEach((fold) => (fold.open = true))
      byId('text')?.blur()
      getSelection()?.setBaseAndExtent(text, start, text, start + word.length)
      return text.parentElement?.scrollIntoView({ block: 'center' })
    }
  }
}

export function showHit() {
  const query = new URLSearchParams(location.search)
  const word = query.get('word')
  if (word) show(Number(query.get('at')), word)
}
