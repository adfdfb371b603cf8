;;; lint.el --- Lints the Emacs package  -*- lexical-binding: t -*-

;; emacs -Q --batch -l scripts/lint.el
;; Any warning of the byte compiler or of checkdoc fails it.

(require 'bytecomp)
(require 'checkdoc)

(let* ((folder (expand-file-name "../editors/emacs" (file-name-directory load-file-name)))
       (output (make-temp-file "llm-ls-lint"))
       (load-path (cons folder load-path))
       (byte-compile-error-on-warn t)
       (byte-compile-dest-file-function (lambda (_) output))
       (failed nil)
       (checkdoc-create-error-function
        (lambda (text start &rest _)
          (message "%s:%d: %s" buffer-file-name (line-number-at-pos start) text)
          (setq failed t)
          nil)))
  (dolist (file (directory-files folder t "\\.el\\'"))
    (unless (byte-compile-file file)
      (setq failed t))
    (checkdoc-file file))
  (delete-file output)
  (kill-emacs (if failed 1 0)))
