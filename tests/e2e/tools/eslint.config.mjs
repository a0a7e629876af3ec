// Lints the JavaScript and TypeScript that the binary holds. `.ci/scripts` runs it.
import js from '@eslint/js'

const globals = Object.fromEntries(['process', 'Buffer', 'require'].map((name) => [name, 'readonly']))

export default [js.configs.recommended, { languageOptions: { globals } }]
