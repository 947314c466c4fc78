import js from '@eslint/js'
import ts from 'typescript-eslint'

export default ts.config({ ignores: ['target/', '**/vendor/'] }, js.configs.recommended, ts.configs.recommended, {
  // The type checker knows the globals. Values from models and plugins have no type to give.
  rules: { 'no-undef': 'off', '@typescript-eslint/no-explicit-any': 'off' },
})
