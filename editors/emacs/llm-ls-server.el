;;; llm-ls-server.el --- The connection to llm-ls  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Starts and stops the server, sends it messages, and keeps its status.
;; One server serves all buffers.  Nothing here waits for an answer.

;;; Code:

(require 'jsonrpc)
(require 'subr-x)

(defgroup llm-ls nil
  "Ghost text from a model on your own machine."
  :group 'completion)

(defcustom llm-ls-command nil
  "The server's program and its arguments.
If nil, it is the server that the installer made, or else llm-ls
from the variable `exec-path'."
  :type '(repeat string)
  :risky t)

(defcustom llm-ls-settings nil
  "The server's settings, such as (:model \"granite-4.0-350m\").
Write a list as a vector, and false as `:json-false'.  They take
effect when the server starts."
  :type 'plist
  :risky t)

(defconst llm-ls-server--log "*llm-ls log*")
(defconst llm-ls-server--ended "The server ended. See M-x llm-ls-log, then M-x llm-ls-restart.")

(defvar llm-ls-server--process nil)
(defvar llm-ls-server--connection nil)
(defvar llm-ls-server--initialized nil)

(defvar llm-ls-server-status '(:state "idle")
  "The server's last status, or else why it does not run.")

(defvar llm-ls-server-ready-hook nil
  "Run when a new server can take requests.")

(defun llm-ls-server-state ()
  "Return idle, downloading, loading, ready or failed."
  (intern (plist-get llm-ls-server-status :state)))

(defun llm-ls-server-percent ()
  "Return how much of the model has been downloaded, or nil."
  (when (eq (llm-ls-server-state) 'downloading)
    (floor (* 100 (or (plist-get llm-ls-server-status :progress) 0)))))

(defun llm-ls-server-say (text)
  "Show TEXT in the echo area."
  (message "llm-ls: %s" text))

(defun llm-ls-server--progress ()
  "Return what the user is waiting for, or nil."
  (let ((model (or (plist-get llm-ls-server-status :model) "the model")))
    (pcase (llm-ls-server-state)
      ('downloading (format "Downloading %s: %d%%" model (llm-ls-server-percent)))
      ('loading (format "Loading %s" model)))))

(defun llm-ls-server--set-status (status)
  "Keep STATUS, and show any progress in it."
  (let ((before (llm-ls-server--progress))
        (message-log-max nil))
    (setq llm-ls-server-status status)
    (force-mode-line-update t)
    (let ((now (llm-ls-server--progress))
          (shown (current-message)))
      (when (and (not (equal now before))
                 (not (active-minibuffer-window))
                 ;; Any other message matters more.
                 (member shown (list nil (concat "llm-ls: " before))))
        (if now (llm-ls-server-say now) (message nil))))))

(defun llm-ls-server--installed-program ()
  "Return where the installer puts the server."
  (let* ((windows (eq system-type 'windows-nt))
         (data (or (getenv "XDG_DATA_HOME") ""))
         ;; In its terminals, VS Code's snap names a folder of its own, which the installer ignores.
         (unset (string-match-p "\\`\\'\\|/snap/[^/]+/[^/]+/\\.local/share/?\\'" data))
         (home (if windows (getenv "USERPROFILE") "~")))
    (expand-file-name (if windows "llm-ls/server/Scripts/llm-ls.exe" "llm-ls/server/bin/llm-ls")
                      (if unset (expand-file-name ".local/share" home) data))))

(defun llm-ls-server--program ()
  "Return the full name of the server's program, or nil."
  (if llm-ls-command
      (executable-find (car llm-ls-command))
    (or (executable-find (llm-ls-server--installed-program))
        (executable-find "llm-ls"))))

(defun llm-ls-server--why-missing ()
  "Return what to do about a server that cannot be found."
  (if llm-ls-command
      (format "Cannot run \"%s\". Correct llm-ls-command, then M-x llm-ls-restart." (car llm-ls-command))
    "Run \"python3 llm_ls/installer\" in your clone of llm-ls, then M-x llm-ls-restart."))

(defun llm-ls-server--why-not-started (problem)
  "Return what to do about PROBLEM, an error in starting the server."
  (if (and llm-ls-server--process (not (process-live-p llm-ls-server--process)))
      llm-ls-server--ended
    (concat "Check llm-ls-command and llm-ls-settings: " (error-message-string problem))))

(defun llm-ls-server--connect (program)
  "Run PROGRAM, and return the connection to it."
  (setq llm-ls-server--process (make-process :name "llm-ls"
                                             :command (cons program (cdr llm-ls-command))
                                             :connection-type 'pipe
                                             :coding 'utf-8-emacs-unix
                                             :noquery t
                                             :stderr (get-buffer-create llm-ls-server--log)))
  (apply #'make-instance 'jsonrpc-process-connection
         :name "llm-ls"
         :process llm-ls-server--process
         :notification-dispatcher #'llm-ls-server--on-notification
         :on-shutdown #'llm-ls-server--on-exit
         ;; By default jsonrpc logs every message, and so the user's text.
         (if (slot-exists-p 'jsonrpc-connection '-events-buffer-config)
             '(:events-buffer-config (:size 0))
           '(:events-buffer-scrollback-size 0))))

(defun llm-ls-server-start ()
  "Start the server, unless it is running or has failed."
  (when (and (not llm-ls-server--connection) (eq (llm-ls-server-state) 'idle))
    ;; The buffer's own folder may be remote, deleted, or anyone's project.
    (let* ((default-directory (expand-file-name "~/"))
           (program (llm-ls-server--program)))
      (if (not program)
          (llm-ls-server--fail (llm-ls-server--why-missing))
        (condition-case problem
            (llm-ls-server--initialize (llm-ls-server--connect program))
          (error (llm-ls-server--fail (llm-ls-server--why-not-started problem))))))))

(defun llm-ls-server--initialize (connection)
  "Greet the server at CONNECTION."
  (setq llm-ls-server--connection connection)
  (llm-ls-server--set-status '(:state "loading"))
  (llm-ls-server-request
   :initialize
   ;; No process id: the server may be on another machine.
   (list :processId nil
         :rootUri nil
         :capabilities '(:general (:positionEncodings ["utf-32"])
                         :experimental (:llmLsRichItems t :llmLsSwitches t))
         :initializationOptions llm-ls-settings)
   #'llm-ls-server--on-initialized))

(defun llm-ls-server--on-initialized (result)
  "Begin work with the server whose capabilities are in RESULT."
  (if (not (plist-member (plist-get result :capabilities) :inlineCompletionProvider))
      (llm-ls-server--fail "Set llm-ls-command to ours: Hugging Face's llm-ls, or another program, ran in its place.")
    (setq llm-ls-server--initialized t)
    (llm-ls-server--set-status '(:state "idle"))
    (llm-ls-server-notify :initialized (make-hash-table))
    (run-hooks 'llm-ls-server-ready-hook)))

(defun llm-ls-server--on-notification (connection method params)
  "Act on METHOD and its PARAMS, unless CONNECTION has been replaced."
  (when (eq connection llm-ls-server--connection)
    (pcase method
      ('llm/status (llm-ls-server--set-status params))
      ('window/showMessage (llm-ls-server-say (plist-get params :message))))))

(defun llm-ls-server--on-exit (connection)
  "Report that the server at CONNECTION has ended, unless we ended it."
  (when (eq connection llm-ls-server--connection)
    (llm-ls-server--fail llm-ls-server--ended)))

(defun llm-ls-server--fail (why)
  "Stop until a restart, and tell the user WHY."
  (llm-ls-server-stop)
  (llm-ls-server--set-status (list :state "failed" :message why))
  (llm-ls-server-say why))

(defun llm-ls-server-ready-p ()
  "Return non-nil if the server can take requests."
  (and llm-ls-server--initialized (jsonrpc-running-p llm-ls-server--connection)))

(defun llm-ls-server-stop ()
  "Ask any server to end."
  (let ((process llm-ls-server--process))
    (setq llm-ls-server--process nil)
    (setq llm-ls-server--connection nil)
    (setq llm-ls-server--initialized nil)
    (llm-ls-server--set-status '(:state "idle"))
    (when process
      ;; Its last words would otherwise land in the buffer of the next server's messages.
      (set-process-filter process #'ignore)
      (set-process-sentinel process #'ignore))
    (when (process-live-p process)
      (process-send-eof process))))

(defun llm-ls-server-notify (method params)
  "Send METHOD with PARAMS, if the server is ready."
  (when (llm-ls-server-ready-p)
    (jsonrpc-notify llm-ls-server--connection method params)))

(defun llm-ls-server-request (method params callback)
  "Send METHOD with PARAMS, and later give the result to CALLBACK."
  (let ((connection llm-ls-server--connection))
    (jsonrpc-async-request
     connection method params
     :timeout nil
     :success-fn (lambda (result)
                   (when (eq connection llm-ls-server--connection)
                     (funcall callback result)))
     :error-fn (lambda (problem)
                 (when (and (eq connection llm-ls-server--connection) (jsonrpc-running-p connection))
                   (let ((why (plist-get problem :message)))
                     (if llm-ls-server--initialized
                         (llm-ls-server-say why)
                       (llm-ls-server--fail (concat "Check llm-ls-command. The server said: " why)))))))))

;;;###autoload
(defun llm-ls-log ()
  "Show the server's log."
  (interactive)
  (display-buffer (get-buffer-create llm-ls-server--log)))

(provide 'llm-ls-server)
;;; llm-ls-server.el ends here
