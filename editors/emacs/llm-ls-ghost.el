;;; llm-ls-ghost.el --- Drawing and accepting a suggestion  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A target is the text that a region around point would have with the
;; suggestion.  The ghost text is always worked out from the target and the
;; region as it is now, so it cannot be stale.

;;; Code:

(require 'cl-lib)
(require 'subr-x)

(defface llm-ls-ghost
  '((((min-colors 256)) :foreground "#808080")
    ;; With few colours, `shadow' is green or yellow, as code may be.
    (t :inherit shadow :underline t))
  "The face of ghost text."
  :group 'llm-ls)

(defconst llm-ls-ghost--units
  '((word . "[ \t\n]*\\(?:[[:alnum:]_]+\\|[^[:alnum:]_ \t\n]+\\)")
    (line . "[ \t\n]*.*")
    (all . "\\(?:.\\|\n\\)*")))

(cl-defstruct (llm-ls-ghost--target (:constructor llm-ls-ghost--make-target) (:copier nil))
  "The TEXT for the region from START to END.
CURSOR and CLOSERS are the server's.  REINDENTS is non-nil if the
text begins with a new indent for its line."
  start end text cursor closers reindents)

(defvar-local llm-ls-ghost--current nil "The target, or nil.")
(defvar-local llm-ls-ghost-overlay nil "The overlay, while ghost text shows.")

(defun llm-ls-ghost-set (item column)
  "Make the server's ITEM the target.  Point is at COLUMN of its line."
  (llm-ls-ghost-clear)
  (let* ((range (plist-get item :range))
         (line-start (- (point) column))
         (start (+ line-start (plist-get (plist-get range :start) :character)))
         (end (+ line-start (plist-get (plist-get range :end) :character)))
         (details (aref (plist-get (plist-get item :command) :arguments) 0)))
    (when (<= (point-min) start end (point-max))
      (setq llm-ls-ghost--current
            (llm-ls-ghost--make-target :start (copy-marker start)
                                       :end (copy-marker end t)
                                       :text (plist-get item :insertText)
                                       :cursor (plist-get details :cursor)
                                       :closers (plist-get details :closers)
                                       :reindents (< start (point)))))))

(defun llm-ls-ghost-hide (&rest _)
  "Take the ghost text off the screen, and keep its target."
  (when llm-ls-ghost-overlay
    (delete-overlay llm-ls-ghost-overlay)
    (setq llm-ls-ghost-overlay nil)))

;; Its menu opens from a timer, when no command hook runs.
(add-hook 'company-completion-started-hook #'llm-ls-ghost-hide)

(defun llm-ls-ghost-clear ()
  "Drop the ghost text and its target."
  (llm-ls-ghost-hide)
  (when llm-ls-ghost--current
    (set-marker (llm-ls-ghost--target-start llm-ls-ghost--current) nil)
    (set-marker (llm-ls-ghost--target-end llm-ls-ghost--current) nil)
    (setq llm-ls-ghost--current nil)))

(defun llm-ls-ghost--typed (target)
  "Return the text of TARGET's region before point, with the target's indent."
  (let ((typed (buffer-substring-no-properties (llm-ls-ghost--target-start target) (point)))
        (text (llm-ls-ghost--target-text target)))
    (if (llm-ls-ghost--target-reindents target)
        (concat (substring text 0 (string-match-p "[^ \t]" text)) (string-trim-left typed "[ \t]+"))
      typed)))

(defun llm-ls-ghost--offset ()
  "Return how much of the target has been typed, or nil if the user has left it."
  (when-let* ((target llm-ls-ghost--current)
              (start (llm-ls-ghost--target-start target))
              (end (llm-ls-ghost--target-end target))
              ((<= (point-min) start (point) end (point-max)))
              (typed (llm-ls-ghost--typed target))
              ((string-prefix-p typed (llm-ls-ghost--target-text target)))
              ((< (length typed) (llm-ls-ghost--target-cursor target))))
    (length typed)))

(defun llm-ls-ghost--over (rest following)
  "Return REST as ghost text that passes over the characters of FOLLOWING.
Those are closers after point, and keep their looks.  Return nil
if REST lacks one of them, or adds nothing to them."
  (let ((shown (propertize rest 'face 'llm-ls-ghost))
        (index (length rest)))
    (when (and (cl-loop for at from (1- (length following)) downto 0
                        do (setq index (cl-position (aref following at) rest :end index :from-end t))
                        always index
                        do (put-text-property index (1+ index) 'face 'default shown))
               (not (equal (string-trim rest) (string-trim following))))
      shown)))

(defun llm-ls-ghost--make-room (rows)
  "Scroll until so many ROWS are free below point, if the window can hold them."
  (let ((lowest (max 0 (- (window-body-height) rows 1))))
    (when (and (> rows 0)
               (eq (current-buffer) (window-buffer))
               (> (1- (count-screen-lines (window-start) (point) t)) lowest))
      (recenter lowest))))

(defun llm-ls-ghost--put (text end)
  "Show TEXT in place of what is between point and END."
  ;; The cursor cannot stand on a line break of an overlay.
  (let ((shown (if (string-prefix-p "\n" text) (concat " " text) text)))
    (llm-ls-ghost--make-room (cl-count ?\n shown))
    (put-text-property 0 1 'cursor 1 shown)
    (setq llm-ls-ghost-overlay (make-overlay (point) end))
    (overlay-put llm-ls-ghost-overlay 'window (selected-window))
    (overlay-put llm-ls-ghost-overlay (if (= (point) end) 'after-string 'display) shown)))

(defun llm-ls-ghost-draw ()
  "Draw what is left of the target, or drop it.  Return the target or nil."
  (llm-ls-ghost-hide)
  (if-let* ((offset (llm-ls-ghost--offset))
            (end (llm-ls-ghost--target-end llm-ls-ghost--current))
            (shown (llm-ls-ghost--over (substring (llm-ls-ghost--target-text llm-ls-ghost--current) offset)
                                       (buffer-substring-no-properties (point) end))))
      ;; Company's menu is an overlay at point too, and would push ours below itself.
      (unless (bound-and-true-p company-candidates)
        (llm-ls-ghost--put shown end))
    (llm-ls-ghost-clear))
  llm-ls-ghost--current)

(defun llm-ls-ghost--closers (target stop)
  "Return what must follow point if TARGET is accepted only up to STOP."
  (mapconcat (lambda (closer)
               (when (and (< (plist-get closer :opens) stop) (<= stop (plist-get closer :closes)))
                 (plist-get closer :text)))
             (llm-ls-ghost--target-closers target)
             ""))

(defun llm-ls-ghost-accept (unit)
  "Insert the next UNIT of the target: word, line or all."
  (let* ((offset (or (llm-ls-ghost--offset) (user-error "There is no suggestion")))
         (target llm-ls-ghost--current)
         (text (llm-ls-ghost--target-text target))
         (cursor (llm-ls-ghost--target-cursor target))
         (unit-end (if (string-match (alist-get unit llm-ls-ghost--units) text offset) (match-end 0) cursor))
         (whole (string-blank-p (substring text (min unit-end cursor) cursor)))
         (stop (if whole cursor unit-end))
         (from (if (llm-ls-ghost--target-reindents target) 0 offset)))
    (atomic-change-group
      (delete-region (+ (llm-ls-ghost--target-start target) from) (llm-ls-ghost--target-end target))
      (insert (substring text from stop))
      (save-excursion
        (insert (if whole (substring text stop) (llm-ls-ghost--closers target stop)))))
    (setf (llm-ls-ghost--target-reindents target) nil)
    (when whole
      (llm-ls-ghost-clear))))

(provide 'llm-ls-ghost)
;;; llm-ls-ghost.el ends here
