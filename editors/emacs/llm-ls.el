;;; llm-ls.el --- Ghost text from a model on your own machine  -*- lexical-binding: t -*-

;; Package-Requires: ((emacs "28.1"))
;; Keywords: convenience, languages
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Shows the suggestions of llm-ls as you type.  It has its own connection to
;; the server, so it works beside Eglot or lsp-mode.
;;
;;   (add-to-list 'load-path "~/llm-ls/editors/emacs")
;;   (require 'llm-ls)
;;   (global-llm-ls-mode)
;;
;; This file decides when to ask.  The server decides what to suggest.

;;; Code:

(require 'epa-hook)
(require 'llm-ls-ghost)
(require 'llm-ls-server)
(require 'llm-ls-sync)

(defconst llm-ls--settle-seconds 0.4)

(defvar llm-ls-mode)
(defvar global-llm-ls-mode)
(defvar llm-ls--settle-timer nil)
(defvar-local llm-ls--before nil "The place and the buffer's size before this command.")
(defvar-local llm-ls--pending nil "The place and trigger kind of the awaited request.")

(defvar llm-ls-ghost-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "TAB") #'llm-ls-accept)
    (define-key map (kbd "C-<right>") #'llm-ls-accept-word)
    (define-key map (kbd "C-<down>") #'llm-ls-accept-line)
    (define-key map [remap keyboard-quit] #'llm-ls-dismiss)
    map)
  "The keys that are active while ghost text shows.")

;; At this rank, a completion menu or a snippet's field keeps its own TAB.
(add-to-list 'minor-mode-map-alist (cons 'llm-ls-ghost-overlay llm-ls-ghost-map))

(defun llm-ls--place ()
  "Return a value that is `equal' as long as point and the text stay."
  (cons (point) (buffer-chars-modified-tick)))

(defun llm-ls--why-unsupported ()
  "Return why no request can be sent from here, not even by hand, or nil."
  (cond ((not llm-ls-mode) "Suggestions are off in this buffer. Use M-x llm-ls-mode.")
        ((or (minibufferp) buffer-read-only (not enable-multibyte-characters)) "This is a special buffer.")
        ((or defining-kbd-macro executing-kbd-macro) "A macro is being recorded or run.")))

(defun llm-ls--typing-p ()
  "Return non-nil if a key would now insert its character, once."
  (not (or overwrite-mode
           (region-active-p)
           (bound-and-true-p multiple-cursors-mode)
           (not (memq (bound-and-true-p evil-state) '(nil insert emacs))))))

(defun llm-ls--ask (invoked)
  "Ask for a suggestion at point.  INVOKED is non-nil if the user asked by hand."
  (setq llm-ls--pending (list (llm-ls--place) invoked))
  (if (not (llm-ls-server-ready-p))
      (llm-ls-server-start)
    (let ((buffer (current-buffer))
          (request llm-ls--pending)
          (params (llm-ls-sync-flush)))
      (llm-ls-server-request
       :textDocument/inlineCompletion
       (append params (list :context (list :triggerKind (if invoked 1 2))))
       (lambda (result)
         (when (eq buffer (window-buffer))
           (with-current-buffer buffer
             (when (and (eq request llm-ls--pending) (llm-ls--still-wanted-p))
               (llm-ls--show (plist-get result :items) (plist-get params :position) invoked)))))))))

(defun llm-ls--still-wanted-p ()
  "Return non-nil if a request is awaited, and nothing has changed since."
  (equal (car llm-ls--pending) (llm-ls--place)))

(defun llm-ls--show (items position invoked)
  "Show the first of ITEMS, at POSITION.  If INVOKED, say why there is none."
  (setq llm-ls--pending nil)
  (cond ((> (length items) 0)
         (llm-ls-ghost-set (aref items 0) (plist-get position :character))
         (llm-ls-ghost-draw))
        (invoked (llm-ls-why))))

(defun llm-ls--on-server-ready ()
  "Send the request that started the server."
  (with-current-buffer (window-buffer)
    (when (llm-ls--still-wanted-p)
      (llm-ls--ask (cadr llm-ls--pending)))))

(add-hook 'llm-ls-server-ready-hook #'llm-ls--on-server-ready)

(defun llm-ls--before-command ()
  "Hide the ghost text, which would mislead commands that count rows or columns."
  (llm-ls-ghost-hide)
  (when (eq this-command #'keyboard-quit)
    (setq llm-ls--pending nil))
  (setq llm-ls--before (cons (llm-ls--place) (buffer-size))))

(defun llm-ls--added-text-p (before)
  "Return non-nil if this command has added text to the state BEFORE it."
  (pcase before
    (`((,position . ,tick) . ,size)
     (and (/= tick (buffer-chars-modified-tick))
          ;; A key may also take away an indent, or pass over a closer.
          (or (> (buffer-size) size)
              (> (point) position)
              (memq this-command '(self-insert-command llm-ls-accept-word llm-ls-accept-line)))
          (not (memq this-command '(undo undo-only undo-redo revert-buffer save-buffer)))))))

(defun llm-ls--after-command ()
  "Draw the ghost text again, or drop it, or ask for a new one."
  (let ((before llm-ls--before))
    (setq llm-ls--before nil)
    ;; Emacs removes a hook that fails.
    (with-demoted-errors "llm-ls: %S"
      (cond ((llm-ls--why-unsupported) (llm-ls--drop))
            ((equal (car before) (llm-ls--place))
             (if (llm-ls--typing-p) (llm-ls-ghost-draw) (llm-ls-ghost-clear)))
            ((not (and (llm-ls--added-text-p before) (llm-ls--typing-p))) (llm-ls--drop))
            ;; Keys that reached the server together would count as an accepted suggestion.
            ((and (llm-ls-ghost-draw) (llm-ls-server-ready-p)) (llm-ls-sync-flush))
            (t (llm-ls--ask nil)))))
  (when llm-ls--settle-timer
    (cancel-timer llm-ls--settle-timer))
  (setq llm-ls--settle-timer (run-with-idle-timer llm-ls--settle-seconds nil #'llm-ls--settle)))

(defun llm-ls--settle ()
  "Tell the server where point rests, so that it can read ahead."
  (when (and (llm-ls-server-ready-p)
             (eq (llm-ls-server-state) 'ready)
             (not (or (llm-ls--why-unsupported) llm-ls-ghost-overlay llm-ls--pending)))
    (let ((visible (list :start (llm-ls-sync-position (window-start))
                         :end (llm-ls-sync-position (min (window-end nil t) (point-max))))))
      (llm-ls-server-notify :llm/cursor (append (llm-ls-sync-flush) (list :visibleRange visible))))))

(defun llm-ls--drop ()
  "Drop the suggestion, and any that is on its way."
  (setq llm-ls--pending nil)
  (llm-ls-ghost-clear))

(defun llm-ls-accept ()
  "Accept the suggestion."
  (interactive "*")
  (llm-ls-ghost-accept 'all))

(defun llm-ls-accept-word ()
  "Accept the suggestion's next word."
  (interactive "*")
  (llm-ls-ghost-accept 'word))

(defun llm-ls-accept-line ()
  "Accept the suggestion's next line."
  (interactive "*")
  (llm-ls-ghost-accept 'line))

(defun llm-ls-dismiss ()
  "Dismiss the suggestion, so that it is not offered here again."
  (interactive)
  (llm-ls--drop)
  (when (and llm-ls-mode (llm-ls-server-ready-p))
    (llm-ls-server-notify :llm/dismissed (llm-ls-sync-flush))))

(defun llm-ls-suggest ()
  "Ask for a whole block, however unsure the model is."
  (interactive)
  (if-let* ((why (llm-ls--why-unsupported)))
      (llm-ls-server-say why)
    (llm-ls--ask t)
    (when (eq (llm-ls-server-state) 'failed)
      (llm-ls-why))))

;;;###autoload
(defun llm-ls-why ()
  "Say why the last key brought no suggestion."
  (interactive)
  (cond ((llm-ls--why-unsupported) (llm-ls-server-say (llm-ls--why-unsupported)))
        ((llm-ls-server-ready-p)
         (llm-ls-server-request :llm/status (make-hash-table)
                                (lambda (status) (llm-ls-server-say (plist-get status :why)))))
        (t (llm-ls-server-say (or (plist-get llm-ls-server-status :message)
                                  "The server is not ready. It starts when you type.")))))

(defun llm-ls-prompt ()
  "Show the last prompt, as the model got it."
  (interactive)
  (unless (llm-ls-server-ready-p)
    (user-error "The server does not run"))
  (llm-ls-server-request :llm/lastPrompt (make-hash-table)
                         (lambda (result)
                           (with-output-to-temp-buffer "*llm-ls prompt*"
                             (princ (plist-get result :text))))))

(defun llm-ls-restart ()
  "Restart the server, with the current command and settings."
  (interactive)
  (llm-ls-server-stop)
  (llm-ls-server-start))

(defun llm-ls--lighter ()
  "Return the mode line's text."
  (pcase (llm-ls-server-state)
    ('downloading (format " LLM:%d%%%%" (llm-ls-server-percent)))
    ('loading " LLM:loading")
    ('failed " LLM:failed")
    (_ " LLM")))

(defun llm-ls--encrypted-p ()
  "Return non-nil if the current buffer's file is an encrypted one."
  (and buffer-file-name
       (or (string-match-p epa-file-name-regexp buffer-file-name)
           (string-suffix-p ".age" buffer-file-name))))

(defun llm-ls--keep-off ()
  "Switch the current file off, also under any name that it gets later."
  (llm-ls-sync-switch nil)
  (add-hook 'after-set-visited-file-name-hook #'llm-ls--keep-off nil t))

;;;###autoload
(define-minor-mode llm-ls-mode
  "Show suggestions from llm-ls as you type.
A file in which you turn it off is no context for other files,
and stays off until Emacs ends.  In an encrypted file, it can be
turned on only by hand.

\\{llm-ls-mode-map}
While a suggestion shows:

\\{llm-ls-ghost-map}"
  :group 'llm-ls
  :lighter (:eval (llm-ls--lighter))
  :keymap (list (cons (kbd "C-c \\") #'llm-ls-suggest))
  (llm-ls--drop)
  ;; A mode's hook must not send decrypted text.
  (when (and (llm-ls--encrypted-p) (not (called-interactively-p 'any)))
    (setq llm-ls-mode nil))
  (cond (llm-ls-mode
         (llm-ls-sync-switch t)
         (remove-hook 'after-set-visited-file-name-hook #'llm-ls--keep-off t)
         (add-hook 'pre-command-hook #'llm-ls--before-command nil t)
         ;; It runs last, when a completion menu has opened or closed.
         (add-hook 'post-command-hook #'llm-ls--after-command 90 t)
         (add-hook 'change-major-mode-hook #'llm-ls--drop nil t))
        (t
         ;; Turning the global mode off is no choice about this file.
         (when (or global-llm-ls-mode (called-interactively-p 'any))
           (llm-ls--keep-off))
         (llm-ls-sync-close)
         (remove-hook 'pre-command-hook #'llm-ls--before-command t)
         (remove-hook 'post-command-hook #'llm-ls--after-command t)
         (remove-hook 'change-major-mode-hook #'llm-ls--drop t))))

(defun llm-ls--turn-on ()
  "Turn the mode on in a file, unless it is switched off."
  (when (and buffer-file-name (not (llm-ls-sync-off-p)))
    (llm-ls-mode)))

;;;###autoload
(define-globalized-minor-mode global-llm-ls-mode llm-ls-mode llm-ls--turn-on
  :group 'llm-ls
  :predicate '(prog-mode conf-mode sgml-mode nxml-mode toml-ts-mode yaml-mode yaml-ts-mode)
  (unless global-llm-ls-mode
    (llm-ls-server-stop)))

(provide 'llm-ls)
;;; llm-ls.el ends here
