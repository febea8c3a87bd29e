// string-width asks of every character whether it is an emoji, with a pattern that takes V8 40 ms to
// build. Each emoji holds a character that is quick to look for, so most text never needs that pattern.
const mayBeEmoji = /[^\P{Emoji}\0-\x7f]|\u20e3/u;

export const rgiEmojiRegex = { test: (text) => mayBeEmoji.test(text) && /^\p{RGI_Emoji}$/v.test(text) };
